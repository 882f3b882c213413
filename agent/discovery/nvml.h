#ifndef MUSTER_AGENT_DISCOVERY_NVML_H_
#define MUSTER_AGENT_DISCOVERY_NVML_H_

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "muster/v1/node.pb.h"

namespace muster::agent {

struct GpuSurvey {
  std::vector<muster::v1::Gpu> gpus;
  // Why one is missing.
  std::vector<std::string> problems;
  // The indices of those that are left out for being divided by MIG.
  std::vector<int> mig_gpus;
  std::string driver_version;
  // By UUID: the N of /dev/nvidiaN, where the driver tells it.
  std::map<std::string, int> minors;
  std::map<std::string, std::string> pci_addresses;  // Likewise.
};

struct GpuProcess {
  pid_t pid = 0;  // As the host numbers it, which a container does not.
  std::optional<int64_t> memory_bytes;
  bool draws = false;  // It also has a graphics context.
};

struct GpuReading {
  double utilization = 0;  // From 0 to 1, over about the last second.
  int64_t memory_bytes = 0;
};

// An error that the driver reported for a GPU.
struct Xid {
  std::string gpu_uuid;
  uint64_t number = 0;
};

// The NVIDIA driver's management library. It is loaded at run time, so that one
// agent binary serves nodes with and without GPUs. For one thread at a time.
class Nvml {
 public:
  static absl::StatusOr<std::unique_ptr<Nvml>> Load(
      const char* library = "libnvidia-ml.so.1");
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml();

  // The calls below are for the GPUs that this has found.
  GpuSurvey Survey();

  // The processes that compute on it, MPS's clients included. DATA_LOSS if the
  // GPU is lost, and FAILED_PRECONDITION if it must be reset.
  absl::StatusOr<std::vector<GpuProcess>> ProcessesOn(
      const std::string& uuid) const;

  absl::StatusOr<GpuReading> Read(const std::string& uuid) const;

  // Whether the driver asks for a reset or a reboot. Older ones cannot say.
  std::optional<bool> NeedsReset(const std::string& uuid) const;

  // Whether it is on an NVSwitch that the Fabric Manager has yet to set up.
  // Until then CUDA fails with error 802. Known from Hopper on.
  bool AwaitsFabric(const std::string& uuid) const;

  // Those since the last call.
  std::vector<Xid> TakeXids() const;

 private:
  using Handle = void*;

  explicit Nvml(void* library) : library_(library) {}
  template <typename... Arguments>
  absl::Status Call(const char* name, Arguments... arguments) const;
  absl::StatusOr<muster::v1::Gpu> Describe(unsigned index);
  bool IsDividedByMig(Handle device) const;
  // `kind` is Compute, MPSCompute or Graphics.
  absl::StatusOr<std::vector<GpuProcess>> ListProcesses(Handle device,
                                                        const char* kind) const;
  bool HasNvlink(const muster::v1::Gpu& from, const muster::v1::Gpu& to) const;

  void* library_;
  Handle event_set_ = nullptr;
  std::map<std::string, Handle> devices_;  // By UUID.
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_DISCOVERY_NVML_H_
