#ifndef MUSTER_AGENT_TRANSFER_BLOB_FETCHER_H_
#define MUSTER_AGENT_TRANSFER_BLOB_FETCHER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/cache/blob_store.h"
#include "agent/transfer/offers.h"
#include "common/base/account.h"
#include "muster/v1/file.pb.h"

namespace muster::agent {

// Says whether the work in progress is no longer wanted.
using Interrupted = std::function<bool()>;

// Gets blobs from wherever they are: this disk, other nodes, a bucket or the
// scheduler. Each call is safe to repeat, UNAVAILABLE when that may help, and
// DATA_LOSS if the cluster no longer has a blob. Safe for any number of
// threads.
class BlobFetcher {
 public:
  struct Order {
    // Without a job that names the folder, no other node takes part.
    int64_t job = 0;
    std::string folder;
    const muster::v1::Manifest& manifest;
    // Of its blobs, each once and in its order.
    std::vector<std::string> digests;
    const BlobStore& into;
    std::optional<UnixAccount> owner;  // Of that store.
  };

  virtual ~BlobFetcher() = default;

  virtual absl::StatusOr<muster::v1::Manifest> FetchManifest(
      const std::string& digest, const BlobStore& into,
      const Interrupted& interrupted) = 0;

  // Other nodes can read the blobs from the start, and for as long as the
  // result is kept. It is null if too little was missing for that.
  virtual absl::StatusOr<std::shared_ptr<Offer>> Fetch(
      const Order& order, const Interrupted& interrupted) = 0;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TRANSFER_BLOB_FETCHER_H_
