#ifndef MUSTER_COMMON_RPC_UPLOAD_H_
#define MUSTER_COMMON_RPC_UPLOAD_H_

#include <cstdint>
#include <functional>

#include "absl/status/status.h"
#include "common/files/local_tree.h"

namespace muster {

class Connection;

using UploadProgress =
    std::function<void(int64_t sent_bytes, int64_t total_bytes)>;

// Gives the scheduler those of the tree's blobs that it lacks, the manifest
// last. Safe to repeat.
absl::Status UploadTree(const Connection& connection, const LocalTree& tree,
                        const UploadProgress& progress = nullptr);

}  // namespace muster

#endif  // MUSTER_COMMON_RPC_UPLOAD_H_
