#ifndef MUSTER_AGENT_TRANSFER_BUCKET_DOWNLOAD_H_
#define MUSTER_AGENT_TRANSFER_BUCKET_DOWNLOAD_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "agent/transfer/blob_fetcher.h"
#include "agent/transfer/drafts.h"
#include "common/rpc/connection.h"

namespace muster::agent {

// The order's files, which lie in a user's bucket, as blobs to draft.
std::vector<Drafts::Blob> ObjectsOf(const BlobFetcher::Order& order);

// Fills those drafts straight from the bucket, with requests that the scheduler
// signs for `node`. INVALID_ARGUMENT if an object has changed, or is refused.
absl::Status DownloadObjects(const Connection& scheduler,
                             const std::string& node,
                             const BlobFetcher::Order& order, Drafts& drafts,
                             const Interrupted& interrupted);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TRANSFER_BUCKET_DOWNLOAD_H_
