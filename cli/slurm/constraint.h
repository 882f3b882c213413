#ifndef MUSTER_CLI_SLURM_CONSTRAINT_H_
#define MUSTER_CLI_SLURM_CONSTRAINT_H_

#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "muster/v1/job.pb.h"

namespace muster::slurm {

// Keeps the job to the nodes that Slurm's --constraint describes. A feature is
// a node's label, or a word of its GPU's model. The spec must have its shape.
absl::Status ApplyConstraint(std::string_view text,
                             std::span<const v1::Node> nodes,
                             v1::JobSpec& spec);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_CONSTRAINT_H_
