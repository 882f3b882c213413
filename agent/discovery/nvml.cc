#include "agent/discovery/nvml.h"

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

// The few parts of NVML's C interface that are needed, so that no build needs
// its header. Every function returns 0 for success.
using Device = void*;
struct Memory {
  uint64_t total = 0;
  uint64_t free = 0;
  uint64_t used = 0;
};
constexpr unsigned kTextBytes = 96;

class Nvml {
 public:
  explicit Nvml(void* library) : library_(library) {}

  template <typename... Arguments>
  absl::Status Call(const char* name, Arguments... arguments) const {
    const auto function =
        reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
    if (function == nullptr)
      return absl::UnimplementedError(
          absl::StrCat("the NVIDIA driver is too old to have ", name));
    const int result = function(arguments...);
    if (result == 0) return absl::OkStatus();
    const auto describe = reinterpret_cast<const char* (*)(int)>(
        dlsym(library_, "nvmlErrorString"));
    return absl::UnavailableError(absl::StrCat(
        name, " failed: ", describe != nullptr ? describe(result) : "error",
        " (", result, ")"));
  }

 private:
  void* library_;
};

absl::StatusOr<muster::v1::Gpu> Describe(const Nvml& nvml, unsigned index) {
  Device device = nullptr;
  std::array<char, kTextBytes + 1> uuid = {};
  std::array<char, kTextBytes + 1> model = {};
  RETURN_IF_ERROR(nvml.Call("nvmlDeviceGetHandleByIndex_v2", index, &device));
  RETURN_IF_ERROR(
      nvml.Call("nvmlDeviceGetUUID", device, uuid.data(), kTextBytes));
  RETURN_IF_ERROR(
      nvml.Call("nvmlDeviceGetName", device, model.data(), kTextBytes));
  Memory memory;  // GPUs that share the host's memory report none.
  nvml.Call("nvmlDeviceGetMemoryInfo", device, &memory).IgnoreError();
  muster::v1::Gpu gpu;
  gpu.set_index(static_cast<int>(index));  // NVML numbers by PCI bus.
  gpu.set_uuid(uuid.data());
  gpu.set_model(model.data());
  gpu.set_memory_bytes(static_cast<int64_t>(memory.total));
  return gpu;
}

}  // namespace

GpuSurvey SurveyGpus(const char* library) {
  const std::unique_ptr<void, int (*)(void*)> handle(
      dlopen(library, RTLD_NOW | RTLD_LOCAL), dlclose);
  if (handle == nullptr)
    return {.problems = {
                absl::StrCat("no NVIDIA driver was found (", dlerror(), ")")}};
  const Nvml nvml(handle.get());
  if (const absl::Status status = nvml.Call("nvmlInit_v2"); !status.ok())
    return {.problems = {std::string(status.message())}};
  const absl::Cleanup shut_down = [&] {
    nvml.Call("nvmlShutdown").IgnoreError();
  };

  GpuSurvey survey;
  unsigned count = 0;
  if (const absl::Status status = nvml.Call("nvmlDeviceGetCount_v2", &count);
      !status.ok())
    survey.problems.emplace_back(status.message());
  for (unsigned index = 0; index < count; ++index) {
    if (absl::StatusOr<muster::v1::Gpu> gpu = Describe(nvml, index); gpu.ok()) {
      survey.gpus.push_back(*std::move(gpu));
    } else {
      survey.problems.push_back(absl::StrCat(
          "GPU ", index, " is left out: ", gpu.status().message()));
    }
  }
  return survey;
}

}  // namespace muster::agent
