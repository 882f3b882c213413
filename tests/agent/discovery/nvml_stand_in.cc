// Stands in for libnvidia-ml.so.1: four GPUs, of which the third has fallen off
// the bus, and the second and the fourth have an NVLink. With
// NVML_STAND_IN_BROKEN set, the driver does not match.
//
// NVML_STAND_IN_STATE may name a file, read at every call, with lines such as:
//   count 2             The driver shows only two GPUs.
//   process 0 PID BYTES A process computes on GPU 0, for as long as it lives.
//   hidden 0 PID BYTES  The same, whether or not such a process can be seen.
//   lost 1              GPU 1 has fallen off the bus too.
//   xid 1 79            GPU 1 reports Xid 79, once.
//   busy 0 90           GPU 0 computes for 90% of the time, instead of 0%.
//   draws 0 PID         That process has a graphics context too.
//   client 0 PID BYTES  A process computes on GPU 0 through MPS.
//   mig 1 1             GPU 1 is in MIG mode.
//   fabric 0 2          Its fabric is in progress; 3 is completed.
//   recovery 0 1        The driver asks for its reset; 0 is for nothing.
//   unreset 0 1         It answers that it must be reset.
// GPU N is at the PCI address 0000:N1:00.0.

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

namespace {

constexpr int kUninitialized = 1;
constexpr int kNotSupported = 3;
constexpr int kTimeout = 10;
constexpr int kGpuIsLost = 15;
constexpr int kResetRequired = 16;
constexpr int kVersionMismatch = 18;

bool initialized = false;
size_t xids_told = 0;

struct Fact {
  unsigned gpu = 0;
  unsigned number = 0;
  uint64_t bytes = 0;
};

std::vector<Fact> Facts(const std::string& kind) {
  const char* path = std::getenv("NVML_STAND_IN_STATE");
  std::ifstream file(path == nullptr ? "" : path);
  std::vector<Fact> facts;
  for (std::string line; std::getline(file, line);) {
    std::string word;
    Fact fact;
    std::istringstream(line) >> word >> fact.gpu >> fact.number >> fact.bytes;
    if (word == kind) facts.push_back(fact);
  }
  return facts;
}

bool IsLost(unsigned index) {
  for (const Fact& fact : Facts("lost")) {
    if (fact.gpu == index) return true;
  }
  return index == 2;
}

// A device is its digit in here.
constexpr char kDevices[] = "0123";

struct ProcessInfo {
  unsigned pid = 0;
  uint64_t memory_bytes = 0;
  uint64_t instances = 0;
};

std::optional<unsigned> NumberOf(const std::string& kind, const char* device) {
  for (const Fact& fact : Facts(kind)) {
    if (fact.gpu == device - kDevices) return fact.number;
  }
  return std::nullopt;
}

int ListProcesses(const std::vector<std::string>& kinds, const char* device,
                  unsigned* count, void* out) {
  const unsigned index = device - kDevices;
  if (IsLost(index)) return kGpuIsLost;
  if (NumberOf("unreset", device)) return kResetRequired;
  *count = 0;
  for (const std::string& kind : kinds) {
    for (const Fact& fact : Facts(kind)) {
      const bool lives =
          kind == "hidden" ||
          access(("/proc/" + std::to_string(fact.number)).c_str(), F_OK) == 0;
      if (fact.gpu == index && lives)
        static_cast<ProcessInfo*>(out)[(*count)++] = {fact.number, fact.bytes};
    }
  }
  return 0;
}

struct EventData {
  const char* device = nullptr;
  uint64_t type = 0;
  uint64_t data = 0;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage): NVML's
// interface.
extern "C" {

int nvmlInit_v2() {
  initialized = std::getenv("NVML_STAND_IN_BROKEN") == nullptr;
  return initialized ? 0 : kVersionMismatch;
}

int nvmlShutdown() {
  initialized = false;
  return 0;
}

const char* nvmlErrorString(int error) {
  return error == kGpuIsLost ? "GPU is lost"
                             : "Driver/library version mismatch";
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  const std::vector<Fact> counts = Facts("count");
  *count = counts.empty() ? 4 : counts.back().gpu;
  return initialized ? 0 : kUninitialized;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const char** device) {
  *device = &kDevices[index];
  return IsLost(index) ? kGpuIsLost : 0;
}

int nvmlDeviceGetUUID(const char* device, char* uuid, unsigned length) {
  std::snprintf(uuid, length, "GPU-%c0000000-stand-in", *device);
  return 0;
}

int nvmlDeviceGetName(const char* /*device*/, char* name, unsigned length) {
  std::snprintf(name, length, "Stand-in 80GB");
  return 0;
}

int nvmlSystemGetDriverVersion(char* version, unsigned length) {
  std::snprintf(version, length, "570.0.1");
  return 0;
}

int nvmlDeviceGetMinorNumber(const char* device, unsigned* minor) {
  *minor = device - kDevices;
  return 0;
}

int nvmlDeviceGetMemoryInfo(const char* /*device*/, uint64_t* total_free_used) {
  total_free_used[0] = uint64_t{80} << 30;
  total_free_used[1] = uint64_t{79} << 30;
  total_free_used[2] = uint64_t{1} << 30;
  return 0;
}

int nvmlDeviceGetUtilizationRates(const char* device,
                                  unsigned* gpu_and_memory) {
  gpu_and_memory[0] = gpu_and_memory[1] = 0;
  for (const Fact& fact : Facts("busy")) {
    if (fact.gpu == device - kDevices) gpu_and_memory[0] = fact.number;
  }
  return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(const char* device, unsigned* count,
                                            void* out) {
  return ListProcesses({"process", "hidden"}, device, count, out);
}

int nvmlDeviceGetMPSComputeRunningProcesses_v3(const char* device,
                                               unsigned* count, void* out) {
  return ListProcesses({"client"}, device, count, out);
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(const char* device,
                                             unsigned* count, void* out) {
  return ListProcesses({"draws"}, device, count, out);
}

int nvmlDeviceGetMigMode(const char* device, unsigned* current,
                         unsigned* pending) {
  *current = *pending = NumberOf("mig", device).value_or(0);
  return 0;
}

// These three take their structures as words, at the places that nvml.h gives.

int nvmlDeviceGetPciInfo_v3(const char* device, unsigned* words) {
  words[5] = (16 * (device - kDevices)) + 1;
  return 0;
}

int nvmlDeviceGetGpuFabricInfoV(const char* device, unsigned* words) {
  if (words[0] != 0x02000024) return kNotSupported;
  words[7] = NumberOf("fabric", device).value_or(0);
  return 0;
}

int nvmlDeviceGetFieldValues(const char* device, int /*count*/,
                             unsigned* words) {
  const std::optional<unsigned> action = NumberOf("recovery", device);
  words[7] = words[0] == 230 && action ? 0 : kNotSupported;
  words[8] = action.value_or(0);
  return 0;
}

int nvmlDeviceGetP2PStatus(const char* from, const char* to, int kind,
                           int* status) {
  constexpr int kNvlink = 2;
  constexpr int kNoPeerAccess = 5;
  *status =
      kind != kNvlink || (*from % 2 == 1 && *to % 2 == 1) ? 0 : kNoPeerAccess;
  return 0;
}

int nvmlEventSetCreate(void** set) {
  *set = &xids_told;
  return 0;
}

int nvmlEventSetWait_v2(void* /*set*/, void* out, unsigned /*timeout_ms*/) {
  const std::vector<Fact> xids = Facts("xid");
  if (xids_told >= xids.size()) return kTimeout;
  const Fact& xid = xids[xids_told++];
  *static_cast<EventData*>(out) = {&kDevices[xid.gpu], 0x8, xid.number};
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
