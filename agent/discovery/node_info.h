// What this machine can offer to jobs.

#ifndef MUSTER_AGENT_DISCOVERY_NODE_INFO_H_
#define MUSTER_AGENT_DISCOVERY_NODE_INFO_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/discovery/locality.h"
#include "agent/discovery/nvml.h"
#include "common/base/labels.h"
#include "muster/v1/node.pb.h"

namespace muster::agent {

// One of several agents that divide a machine among them.
struct Slice {
  // "2/4"
  static absl::StatusOr<Slice> Parse(std::string_view text);

  int number = 1;
  int count = 1;
};

struct DiscoveryOptions {
  int fake_gpus = 0;
  std::optional<double> cpus;
  std::optional<int64_t> memory_bytes;
  Slice slice;
  Labels labels;
};

struct NodeInfo {
  std::vector<muster::v1::Gpu> gpus;
  // How many work, offered or not. Unset with fake ones.
  std::optional<int> installed_gpus;
  // Null without real GPUs.
  std::shared_ptr<const Nvml> driver;
  std::string driver_version;
  // Why the driver, or a GPU, is of no use. To have no driver is none.
  std::vector<std::string> gpu_problems;
  std::vector<int> mig_gpus;  // As in GpuSurvey.
  Locality locality;
  // As in GpuSurvey. A fake GPU's is its index.
  std::map<std::string, int> gpu_minors;
  int64_t millicpus = 0;
  int64_t memory_bytes = 0;
  // What there really is, whatever --cpus says. It bounds jobs' threads.
  int64_t real_millicpus = 0;
  Labels labels;
  // The program that serves as each runtime, by the runtime's name.
  std::map<std::string, std::string> runtimes;
  // Why the runtime for images that it has is not among them.
  std::string image_problem;
};

// `agent_id` makes fake GPUs' UUIDs unique in the cluster.
NodeInfo DiscoverNode(const DiscoveryOptions& options,
                      std::string_view agent_id);

// The GPUs that `visible`, a value of CUDA_VISIBLE_DEVICES, and the slice
// leave.
std::vector<muster::v1::Gpu> SelectGpus(std::vector<muster::v1::Gpu> gpus,
                                        std::optional<std::string_view> visible,
                                        Slice slice);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_DISCOVERY_NODE_INFO_H_
