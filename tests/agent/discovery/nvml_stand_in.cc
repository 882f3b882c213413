// Stands in for libnvidia-ml.so.1: four GPUs, of which the third has fallen off
// the bus. With NVML_STAND_IN_BROKEN set, the driver does not match.

#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr int kUninitialized = 1;
constexpr int kGpuIsLost = 15;
constexpr int kVersionMismatch = 18;

bool initialized = false;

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
  *count = 4;
  return initialized ? 0 : kUninitialized;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const char** device) {
  *device = &"0123"[index];
  return index == 2 ? kGpuIsLost : 0;
}

int nvmlDeviceGetUUID(const char* device, char* uuid, unsigned length) {
  std::snprintf(uuid, length, "GPU-%c0000000-stand-in", *device);
  return 0;
}

int nvmlDeviceGetName(const char* /*device*/, char* name, unsigned length) {
  std::snprintf(name, length, "Stand-in 80GB");
  return 0;
}

int nvmlDeviceGetMemoryInfo(const char* /*device*/, uint64_t* total_free_used) {
  total_free_used[0] = uint64_t{80} << 30;
  total_free_used[1] = uint64_t{79} << 30;
  total_free_used[2] = uint64_t{1} << 30;
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
