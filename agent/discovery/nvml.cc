#include "agent/discovery/nvml.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

// The few parts of NVML's C interface that are needed, so that no build needs
// its header. Every function returns 0 for success.
struct Memory {
  uint64_t total = 0;
  uint64_t free = 0;
  uint64_t used = 0;
};
struct Utilization {
  unsigned gpu_percent = 0;
  unsigned memory_percent = 0;
};

struct ProcessInfo {
  unsigned pid = 0;
  uint64_t memory_bytes = 0;  // All ones if it is not known.
  unsigned gpu_instance = 0;
  unsigned compute_instance = 0;
};
struct EventData {
  void* device = nullptr;
  uint64_t type = 0;
  uint64_t data = 0;
  unsigned gpu_instance = 0;
  unsigned compute_instance = 0;
};
struct PciInfo {
  std::array<char, 16> legacy_address = {};
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned device = 0;
  std::array<unsigned, 2> ids = {};
  std::array<char, 32> address = {};
};
struct FieldValue {
  unsigned field = 0;
  unsigned scope = 0;
  std::array<int64_t, 2> times = {};
  int type = 0;
  int result = 0;
  unsigned value = 0;
  unsigned rest_of_wider_value = 0;
};
struct FabricInfo {
  std::array<uint8_t, 16> cluster = {};
  int result = 0;
  unsigned clique = 0;
  uint8_t state = 0;
};
struct VersionedFabricInfo {
  unsigned version = sizeof(VersionedFabricInfo) | (2U << 24);
  FabricInfo info;
  unsigned health = 0;
};
static_assert(sizeof(PciInfo) == 68 && sizeof(FieldValue) == 40 &&
              sizeof(VersionedFabricInfo) == 36);

constexpr unsigned kRecoveryActionField = 230;
// Of its values, these two leave the GPU in use.
constexpr unsigned kNoRecovery = 0;
constexpr unsigned kDrainPeerTraffic = 3;
constexpr uint8_t kHasNoFabric = 0;
constexpr uint8_t kFabricCompleted = 3;
constexpr unsigned kTextBytes = 96;
constexpr uint64_t kXidEvents = 0x8;
constexpr int kGpuIsLost = 15;
constexpr int kResetRequired = 16;
constexpr int kOverNvlink = 2;  // Among the kinds of peer-to-peer access.

constexpr unsigned kMaxProcesses = 1024;
constexpr int kMaxXidsAtOnce = 1000;

absl::StatusCode CodeOfNvmlError(int result) {
  if (result == kGpuIsLost) return absl::StatusCode::kDataLoss;
  return result == kResetRequired ? absl::StatusCode::kFailedPrecondition
                                  : absl::StatusCode::kUnavailable;
}

}  // namespace

template <typename... Arguments>
absl::Status Nvml::Call(const char* name, Arguments... arguments) const {
  const auto function =
      reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
  if (function == nullptr)
    return absl::UnimplementedError(
        absl::StrCat("the NVIDIA driver is too old to have ", name));
  const int result = function(arguments...);
  if (result == 0) return absl::OkStatus();
  const auto describe = reinterpret_cast<const char* (*)(int)>(
      dlsym(library_, "nvmlErrorString"));
  return {CodeOfNvmlError(result),
          absl::StrCat(name, " failed: ",
                       describe != nullptr ? describe(result) : "error", " (",
                       result, ")")};
}

absl::StatusOr<std::unique_ptr<Nvml>> Nvml::Load(const char* library) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr)
    return absl::NotFoundError(
        absl::StrCat("no NVIDIA driver was found (", dlerror(), ")"));
  std::unique_ptr<Nvml> nvml = absl::WrapUnique(new Nvml(handle));
  RETURN_IF_ERROR(nvml->Call("nvmlInit_v2"));
  nvml->Call("nvmlEventSetCreate", &nvml->event_set_).IgnoreError();
  return nvml;
}

Nvml::~Nvml() {
  if (event_set_ != nullptr) Call("nvmlEventSetFree", event_set_).IgnoreError();
  Call("nvmlShutdown").IgnoreError();
  dlclose(library_);
}

GpuSurvey Nvml::Survey() {
  GpuSurvey survey;
  std::array<char, kTextBytes + 1> version = {};
  Call("nvmlSystemGetDriverVersion", version.data(), kTextBytes).IgnoreError();
  survey.driver_version = version.data();
  unsigned count = 0;
  if (const absl::Status status = Call("nvmlDeviceGetCount_v2", &count);
      !status.ok())
    survey.problems.emplace_back(status.message());
  for (unsigned index = 0; index < count; ++index) {
    if (absl::StatusOr<muster::v1::Gpu> gpu = Describe(index); !gpu.ok()) {
      survey.problems.push_back(absl::StrCat(
          "GPU ", index, " is left out: ", gpu.status().message()));
    } else if (IsDividedByMig(devices_.at(gpu->uuid()))) {
      devices_.erase(gpu->uuid());
      survey.mig_gpus.push_back(gpu->index());
    } else {
      survey.gpus.push_back(*std::move(gpu));
    }
  }
  for (muster::v1::Gpu& gpu : survey.gpus) {
    if (unsigned minor = 0;
        Call("nvmlDeviceGetMinorNumber", devices_.at(gpu.uuid()), &minor).ok())
      survey.minors[gpu.uuid()] = static_cast<int>(minor);
    if (PciInfo pci;
        Call("nvmlDeviceGetPciInfo_v3", devices_.at(gpu.uuid()), &pci).ok())
      survey.pci_addresses[gpu.uuid()] =
          absl::StrFormat("%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device);
    for (const muster::v1::Gpu& peer : survey.gpus) {
      if (&peer != &gpu && HasNvlink(gpu, peer)) gpu.add_nvlinks(peer.index());
    }
  }
  return survey;
}

bool Nvml::IsDividedByMig(Handle device) const {
  unsigned current = 0;
  unsigned pending = 0;
  return Call("nvmlDeviceGetMigMode", device, &current, &pending).ok() &&
         current != 0;
}

bool Nvml::HasNvlink(const muster::v1::Gpu& from,
                     const muster::v1::Gpu& to) const {
  int obstacle = -1;
  return Call("nvmlDeviceGetP2PStatus", devices_.at(from.uuid()),
              devices_.at(to.uuid()), kOverNvlink, &obstacle)
             .ok() &&
         obstacle == 0;
}

absl::StatusOr<muster::v1::Gpu> Nvml::Describe(unsigned index) {
  Handle device = nullptr;
  std::array<char, kTextBytes + 1> uuid = {};
  std::array<char, kTextBytes + 1> model = {};
  RETURN_IF_ERROR(Call("nvmlDeviceGetHandleByIndex_v2", index, &device));
  RETURN_IF_ERROR(Call("nvmlDeviceGetUUID", device, uuid.data(), kTextBytes));
  RETURN_IF_ERROR(Call("nvmlDeviceGetName", device, model.data(), kTextBytes));
  Memory memory;  // GPUs that share the host's memory report none.
  Call("nvmlDeviceGetMemoryInfo", device, &memory).IgnoreError();
  // Virtual GPUs have no events.
  if (event_set_ != nullptr)
    Call("nvmlDeviceRegisterEvents", device, kXidEvents, event_set_)
        .IgnoreError();
  devices_[uuid.data()] = device;

  muster::v1::Gpu gpu;
  gpu.set_index(static_cast<int>(index));  // NVML numbers by PCI bus.
  gpu.set_uuid(uuid.data());
  gpu.set_model(model.data());
  gpu.set_memory_bytes(static_cast<int64_t>(memory.total));
  return gpu;
}

absl::StatusOr<std::vector<GpuProcess>> Nvml::ProcessesOn(
    const std::string& uuid) const {
  Handle device = devices_.at(uuid);
  ASSIGN_OR_RETURN(std::vector<GpuProcess> processes,
                   ListProcesses(device, "Compute"));
  // With nothing computing, no MPS server runs either.
  if (processes.empty()) return processes;
  const std::vector<GpuProcess> none;
  for (const GpuProcess& client :
       ListProcesses(device, "MPSCompute").value_or(none)) {
    if (std::ranges::count(processes, client.pid, &GpuProcess::pid) == 0)
      processes.push_back(client);
  }
  const std::vector<GpuProcess> drawing =
      ListProcesses(device, "Graphics").value_or(none);
  for (GpuProcess& process : processes)
    process.draws =
        std::ranges::count(drawing, process.pid, &GpuProcess::pid) > 0;
  return processes;
}

absl::StatusOr<std::vector<GpuProcess>> Nvml::ListProcesses(
    Handle device, const char* kind) const {
  // With room to spare, since one series of drivers wrote longer entries.
  std::vector<ProcessInfo> infos(size_t{2} * kMaxProcesses);
  unsigned count = kMaxProcesses;
  const auto list = [&](const char* version) {
    return Call(absl::StrCat("nvmlDeviceGet", kind, "RunningProcesses", version)
                    .c_str(),
                device, &count, infos.data());
  };
  absl::Status status = list("_v3");
  if (absl::IsUnimplemented(status)) status = list("_v2");
  RETURN_IF_ERROR(status);
  infos.resize(std::min(count, kMaxProcesses));
  std::vector<GpuProcess> processes;
  for (const ProcessInfo& info : infos) {
    GpuProcess& process = processes.emplace_back(static_cast<pid_t>(info.pid));
    if (info.memory_bytes != UINT64_MAX)
      process.memory_bytes = info.memory_bytes;
  }
  return processes;
}

absl::StatusOr<GpuReading> Nvml::Read(const std::string& uuid) const {
  Utilization utilization;
  RETURN_IF_ERROR(
      Call("nvmlDeviceGetUtilizationRates", devices_.at(uuid), &utilization));
  Memory memory;
  Call("nvmlDeviceGetMemoryInfo", devices_.at(uuid), &memory).IgnoreError();
  return GpuReading{utilization.gpu_percent / 100.0,
                    static_cast<int64_t>(memory.used)};
}

std::optional<bool> Nvml::NeedsReset(const std::string& uuid) const {
  FieldValue action = {.field = kRecoveryActionField};
  if (!Call("nvmlDeviceGetFieldValues", devices_.at(uuid), 1, &action).ok() ||
      action.result != 0)
    return std::nullopt;
  return action.value != kNoRecovery && action.value != kDrainPeerTraffic;
}

bool Nvml::AwaitsFabric(const std::string& uuid) const {
  VersionedFabricInfo fabric;
  absl::Status status =
      Call("nvmlDeviceGetGpuFabricInfoV", devices_.at(uuid), &fabric);
  if (absl::IsUnimplemented(status))
    status =
        Call("nvmlDeviceGetGpuFabricInfo", devices_.at(uuid), &fabric.info);
  // One that has completed with an error will not change, and CUDA may work.
  return status.ok() && fabric.info.state != kHasNoFabric &&
         fabric.info.state != kFabricCompleted;
}

std::vector<Xid> Nvml::TakeXids() const {
  std::vector<Xid> xids;
  EventData event;
  for (int taken = 0;
       event_set_ != nullptr && taken < kMaxXidsAtOnce &&
       Call("nvmlEventSetWait_v2", event_set_, &event, /*timeout_ms=*/0U).ok();
       ++taken) {
    for (const auto& [uuid, device] : devices_) {
      if (device == event.device && event.type == kXidEvents)
        xids.push_back({uuid, event.data});
    }
  }
  return xids;
}

}  // namespace muster::agent
