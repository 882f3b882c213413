#ifndef MUSTER_COMMON_RPC_UPLOAD_H_
#define MUSTER_COMMON_RPC_UPLOAD_H_

#include "absl/status/status.h"
#include "common/files/local_tree.h"

namespace muster {

class Connection;

// Gives the scheduler those of the tree's blobs that it lacks, on several
// streams. Safe to repeat, and a repeat carries on where the last one stopped.
absl::Status UploadTree(const Connection& connection, const LocalTree& tree,
                        const ByteProgress& progress = nullptr);

}  // namespace muster

#endif  // MUSTER_COMMON_RPC_UPLOAD_H_
