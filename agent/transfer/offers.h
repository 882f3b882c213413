#ifndef MUSTER_AGENT_TRANSFER_OFFERS_H_
#define MUSTER_AGENT_TRANSFER_OFFERS_H_

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "agent/cache/blob_store.h"
#include "agent/transfer/drafts.h"
#include "common/base/account.h"
#include "muster/agent/v1/agent.pb.h"
#include "muster/v1/file.pb.h"

namespace muster::agent {

// One folder's blobs, as other nodes may read them. Safe for any number of
// threads.
class Offer {
 public:
  // The store is read as `owner`. `drafts` are those on their way into it.
  Offer(const muster::v1::Manifest& manifest, BlobStore store,
        std::optional<UnixAccount> owner, std::shared_ptr<const Drafts> drafts);

  // See PeerService.FetchRanges.
  absl::Status Read(const v1::FetchRangesRequest& request,
                    v1::FetchRangesResponse& response);

  // For whoever will take the blobs away: waits, but not for long, until other
  // nodes have stopped asking for them.
  void AwaitQuiet(absl::FunctionRef<bool()> interrupted) const;

 private:
  absl::Status Append(const v1::BlobRange& range, std::string& bytes) const;

  absl::flat_hash_set<std::string> digests_;
  const BlobStore store_;
  const std::optional<UnixAccount> owner_;
  const std::shared_ptr<const Drafts> drafts_;
  mutable absl::Mutex mutex_;
  absl::Time last_read_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
};

// What a node has for others: the folders that it is fetching, and those in its
// cache. Safe for any number of threads.
class Offers {
 public:
  explicit Offers(BlobStore cache) : cache_(std::move(cache)) {}

  // It stands for as long as the caller keeps it.
  void Add(const std::string& folder, const std::shared_ptr<Offer>& offer);
  absl::StatusOr<std::shared_ptr<Offer>> Find(const std::string& folder);

 private:
  const BlobStore cache_;
  absl::Mutex mutex_;
  std::map<std::string, std::weak_ptr<Offer>> offers_ ABSL_GUARDED_BY(mutex_);
  // Those of the cache that were asked for last, since a manifest can be large.
  std::deque<std::shared_ptr<Offer>> recent_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TRANSFER_OFFERS_H_
