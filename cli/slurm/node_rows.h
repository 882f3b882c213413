#ifndef MUSTER_CLI_SLURM_NODE_ROWS_H_
#define MUSTER_CLI_SLURM_NODE_ROWS_H_

#include "cli/slurm/listing.h"
#include "muster/v1/node.pb.h"

namespace muster::slurm {

// A node in Slurm's words.
Row RowOfNode(const v1::Node& node);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_NODE_ROWS_H_
