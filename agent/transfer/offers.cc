#include "agent/transfer/offers.h"

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "agent/cache/blob_store.h"
#include "agent/transfer/drafts.h"
#include "common/base/account.h"
#include "common/base/buffer_pool.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/files/chunks.h"
#include "common/files/manifest.h"

namespace muster::agent {
namespace {

// Then the asker hears that this node is alive, and asks again.
constexpr absl::Duration kLongestWaitForPiece = absl::Seconds(2);
constexpr absl::Duration kQuiet = absl::Milliseconds(500);
constexpr absl::Duration kLongestWaitForQuiet = absl::Minutes(1);
constexpr size_t kRecentOffers = 4;

}  // namespace

Offer::Offer(const muster::v1::Manifest& manifest, BlobStore store,
             std::optional<UnixAccount> owner,
             std::shared_ptr<const Drafts> drafts)
    : store_(std::move(store)),
      owner_(std::move(owner)),
      drafts_(std::move(drafts)) {
  // No asker could check a bucket's objects.
  if (manifest.has_bucket()) return;
  for (std::string& digest : DigestsIn(manifest))
    digests_.insert(std::move(digest));
}

absl::Status Offer::Read(const v1::FetchRangesRequest& request,
                         v1::FetchRangesResponse& response) {
  int64_t size_bytes = 0;
  for (const v1::BlobRange& range : request.ranges()) {
    if (!digests_.contains(range.digest()))
      return absl::PermissionDeniedError("the folder has no such blob");
    if (range.offset() < 0 || range.size_bytes() < 0 ||
        range.size_bytes() > kChunkBytes - size_bytes)
      return absl::InvalidArgumentError("ask for at most 4 MiB at a time");
    size_bytes += range.size_bytes();
  }
  const absl::Cleanup note = [this] {
    const absl::MutexLock lock(mutex_);
    last_read_ = SteadyNow();
  };
  const absl::Time deadline = SteadyNow() + kLongestWaitForPiece;
  for (const v1::BlobRange& range : request.ranges()) {
    if (drafts_ == nullptr ||
        drafts_->AwaitPiece(range.digest(), range.offset(),
                            deadline - SteadyNow()))
      continue;
    response.set_is_pending(true);
    return absl::OkStatus();
  }
  const ActingAs owner(owner_);
  std::string bytes = TakeBuffer();
  bytes.reserve(size_bytes);
  for (const v1::BlobRange& range : request.ranges())
    RETURN_IF_ERROR(Append(range, bytes));
  response.set_data(LendAsCord(std::move(bytes)));
  return absl::OkStatus();
}

absl::Status Offer::Append(const v1::BlobRange& range,
                           std::string& bytes) const {
  if (range.size_bytes() == 0) return absl::OkStatus();
  // In this order, since a draft may be committed meanwhile.
  absl::StatusOr<UniqueFd> file = absl::NotFoundError("");
  if (drafts_ != nullptr)
    file = OpenRegularFile(drafts_->DraftOf(range.digest()));
  if (!file.ok()) file = OpenRegularFile(store_.PathOf(range.digest()));
  const size_t start = bytes.size();
  bytes.resize(start + range.size_bytes());
  if (!file.ok() || pread(file->get(), &bytes[start], range.size_bytes(),
                          range.offset()) != range.size_bytes())
    return absl::NotFoundError("it does not have those bytes");
  return absl::OkStatus();
}

void Offer::AwaitQuiet(absl::FunctionRef<bool()> interrupted) const {
  const auto is_quiet = [this] {
    const absl::MutexLock lock(mutex_);
    return SteadyNow() > last_read_ + kQuiet;
  };
  const absl::Time deadline = SteadyNow() + kLongestWaitForQuiet;
  while (!is_quiet() && !interrupted() && SteadyNow() < deadline)
    absl::SleepFor(kQuiet / 10);
}

void Offers::Add(const std::string& folder,
                 const std::shared_ptr<Offer>& offer) {
  const absl::MutexLock lock(mutex_);
  std::erase_if(offers_,
                [](const auto& entry) { return entry.second.expired(); });
  offers_[folder] = offer;
}

absl::StatusOr<std::shared_ptr<Offer>> Offers::Find(const std::string& folder) {
  const absl::MutexLock lock(mutex_);
  if (const auto known = offers_.find(folder); known != offers_.end()) {
    if (std::shared_ptr<Offer> offer = known->second.lock()) return offer;
  }
  const absl::StatusOr<muster::v1::Manifest> manifest =
      cache_.ReadManifest(folder);
  if (!manifest.ok()) return absl::NotFoundError("it does not have the folder");
  if (recent_.size() == kRecentOffers) recent_.pop_front();
  offers_[folder] = recent_.emplace_back(
      std::make_shared<Offer>(*manifest, cache_, std::nullopt, nullptr));
  return recent_.back();
}

}  // namespace muster::agent
