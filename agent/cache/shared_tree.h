// A manifest's folder as hard links to blobs, read-only and stamped, which any
// number of jobs can read at no cost in time or disk.

#ifndef MUSTER_AGENT_CACHE_SHARED_TREE_H_
#define MUSTER_AGENT_CACHE_SHARED_TREE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "agent/cache/blob_store.h"
#include "common/base/file.h"
#include "muster/v1/file.pb.h"

namespace muster::agent {

// Stamps the manifest's blobs, and hashes those first that have been touched.
// Returns the paths whose blobs were damaged, and are now removed.
std::vector<std::string> CheckBlobs(const BlobStore& blobs,
                                    const muster::v1::Manifest& manifest);

// The blobs must have been checked. The tree is intact only once it is whole.
absl::Status BuildTree(const BlobStore& blobs,
                       const muster::v1::Manifest& manifest, const Path& root);

// The length of its files, if nobody has touched it.
std::optional<int64_t> MeasureIntactTree(const Path& root);

// Keeps the stamps of the blobs that other trees share.
void DismantleTree(const Path& root);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_CACHE_SHARED_TREE_H_
