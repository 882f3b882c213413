#include "scheduler/agents/blob_feed.h"

#include <atomic>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/cord.h"
#include "common/base/buffer_pool.h"
#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/files/blob_reader.h"
#include "common/rpc/connection.h"
#include "common/s3/signed_url.h"
#include "scheduler/blobs/blob_index.h"
#include "scheduler/blobs/pack_store.h"

namespace muster::scheduler {
namespace {

constexpr int kFeedThreads = 8;
// Each has up to a chunk's size, until the network has taken it.
constexpr int kMostAnswersInMemory = 48;

}  // namespace

class BlobFeed::Call final : public grpc::ServerUnaryReactor {
 public:
  Call(BlobFeed& feed, const wire::FetchBlobsRequest& request,
       wire::FetchBlobsResponse& response)
      : feed_(feed), request_(request), response_(response) {}

  void Answer() {
    Finish(is_cancelled_ ? grpc::Status::CANCELLED
                         : ToGrpc(feed_.files_.AfterRead(
                               feed_.Answer(request_, response_))));
  }

 private:
  void OnCancel() override { is_cancelled_ = true; }

  void OnDone() override {
    {
      const absl::MutexLock lock(feed_.mutex_);
      --feed_.answers_in_memory_;
    }
    delete this;
  }

  BlobFeed& feed_;
  const wire::FetchBlobsRequest& request_;
  wire::FetchBlobsResponse& response_;
  std::atomic<bool> is_cancelled_ = false;
};

BlobFeed::BlobFeed(JobFiles& files) : files_(files) {
  for (int i = 0; i < kFeedThreads; ++i)
    workers_.emplace_back(&BlobFeed::Work, this);
}

BlobFeed::~BlobFeed() {
  const absl::MutexLock lock(mutex_);
  stop_ = true;
}

absl::StatusOr<wire::DescribeBlobsResponse> BlobFeed::Describe(
    const wire::DescribeBlobsRequest& request) const {
  const BlobIndex& index = files_.blobs().index();
  wire::DescribeBlobsResponse response;
  response.set_is_in_bucket(files_.blobs().signer() != nullptr);
  for (const std::string& digest : request.digests()) {
    const std::optional<BlobInfo> info = index.Find(digest);
    if (!info)
      return files_.AfterRead(
          LostBlobError(digest, index.IsLost(digest) ? "damaged" : "gone"));
    wire::DescribeBlobsResponse::Blob& blob = *response.add_blobs();
    blob.set_size_bytes(info->size_bytes);
    blob.set_chunk_digests(info->chunks.bytes());
    blob.set_is_unchecked(info->is_unchecked);
  }
  return response;
}

grpc::ServerUnaryReactor* BlobFeed::Fetch(
    const wire::FetchBlobsRequest& request,
    wire::FetchBlobsResponse& response) {
  const absl::MutexLock lock(mutex_);
  return waiting_.emplace_back(new Call(*this, request, response));
}

void BlobFeed::Work() {
  YieldToOtherWork();
  const auto has_work = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return stop_ ||
           (!waiting_.empty() && answers_in_memory_ < kMostAnswersInMemory);
  };
  while (true) {
    Call* call = nullptr;
    {
      const absl::MutexLock lock(mutex_, absl::Condition(&has_work));
      if (stop_) return;
      call = waiting_.front();
      waiting_.pop_front();
      ++answers_in_memory_;
    }
    call->Answer();
  }
}

absl::Status BlobFeed::Answer(const wire::FetchBlobsRequest& request,
                              wire::FetchBlobsResponse& response) const {
  const PackStore& blobs = files_.blobs();
  const std::vector<std::string> digests(request.digests().begin(),
                                         request.digests().end());
  if (blobs.signer() == nullptr || request.checks()) {
    ASSIGN_OR_RETURN(std::string bytes,
                     blobs.ReadSome(digests, request.checks()));
    response.set_data(LendAsCord(std::move(bytes)));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::vector<SignedUrl> urls, blobs.SignSome(digests));
  for (const SignedUrl& url : urls) url.Fill(*response.add_urls());
  return absl::OkStatus();
}

}  // namespace muster::scheduler
