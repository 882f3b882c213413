#include "agent/discovery/nvml.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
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
constexpr unsigned kTextBytes = 96;
constexpr uint64_t kXidEvents = 0x8;
constexpr int kGpuIsLost = 15;
constexpr int kOverNvlink = 2;  // Among the kinds of peer-to-peer access.

constexpr unsigned kMaxProcesses = 1024;
constexpr int kMaxXidsAtOnce = 1000;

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
  return {result == kGpuIsLost ? absl::StatusCode::kDataLoss
                               : absl::StatusCode::kUnavailable,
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
    if (absl::StatusOr<muster::v1::Gpu> gpu = Describe(index); gpu.ok()) {
      survey.gpus.push_back(*std::move(gpu));
    } else {
      survey.problems.push_back(absl::StrCat(
          "GPU ", index, " is left out: ", gpu.status().message()));
    }
  }
  for (muster::v1::Gpu& gpu : survey.gpus) {
    if (unsigned minor = 0;
        Call("nvmlDeviceGetMinorNumber", devices_.at(gpu.uuid()), &minor).ok())
      survey.minors[gpu.uuid()] = static_cast<int>(minor);
    for (const muster::v1::Gpu& peer : survey.gpus) {
      if (&peer != &gpu && HasNvlink(gpu, peer)) gpu.add_nvlinks(peer.index());
    }
  }
  return survey;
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
  // With room to spare, since one series of drivers wrote longer entries.
  std::vector<ProcessInfo> infos(size_t{2} * kMaxProcesses);
  unsigned count = kMaxProcesses;
  absl::Status status = Call("nvmlDeviceGetComputeRunningProcesses_v3",
                             devices_.at(uuid), &count, infos.data());
  if (absl::IsUnimplemented(status))
    status = Call("nvmlDeviceGetComputeRunningProcesses_v2", devices_.at(uuid),
                  &count, infos.data());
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
