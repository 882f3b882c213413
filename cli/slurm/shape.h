#ifndef MUSTER_CLI_SLURM_SHAPE_H_
#define MUSTER_CLI_SLURM_SHAPE_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/slurm/flags.h"
#include "muster/v1/node.pb.h"

namespace muster::slurm {

// From "gpu:a100:2", "a100:2" or "2".
struct GpuRequest {
  int count = 0;
  std::string model;
};
// Of --gres, --gpus or their kin; a count of 0 if that is not given.
absl::StatusOr<GpuRequest> GpusOf(const Flags& flags,
                                  const std::string& option);

// The least of "2" or "2-4"; 0 if it is not given.
absl::StatusOr<int> NodesOf(const Flags& flags);

// The first nodes get what is left over.
std::vector<int> Spread(int count, int nodes);

// What a job's options come to. Muster asks the same of each node, so uneven
// tasks get what the first node needs.
struct Shape {
  std::vector<int> tasks;  // By node.
  bool names_tasks = false;
  int gpus = 0;  // In all.
  std::string gpu_model;
  std::vector<int> cpus;            // By node. The first has the most.
  bool takes_default_cpus = false;  // Its GPUs' share, which is more.
  int64_t memory_bytes_per_node = 0;
};

// Whether enough of the nodes are large enough.
bool FitsOn(const Shape& shape, std::span<const v1::Node> cluster);

// Where the options leave the number of nodes open, it is as few of `cluster`
// as will do.
absl::StatusOr<Shape> ShapeOf(const Flags& flags,
                              std::span<const v1::Node> cluster);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_SHAPE_H_
