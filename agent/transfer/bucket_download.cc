#include "agent/transfer/bucket_download.h"

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "agent/transfer/calls.h"
#include "agent/transfer/drafts.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/connection.h"
#include "common/s3/s3.h"
#include "muster/agent/v1/agent_service.grpc.pb.h"

namespace muster::agent {
namespace {

// Each object takes a request, and most of a small one's time is waiting.
constexpr size_t kObjectThreads = 16;
constexpr size_t kObjectsInBatch = 16;
// The job holds its GPUs meanwhile.
constexpr absl::Duration kLongestOutage = absl::Minutes(5);
constexpr absl::Duration kOutagePause = absl::Milliseconds(500);

// In the order's order.
std::vector<const muster::v1::FileEntry*> EntriesOf(
    const BlobFetcher::Order& order) {
  absl::flat_hash_map<std::string_view, const muster::v1::FileEntry*> by_digest;
  for (const muster::v1::FileEntry& entry : order.manifest.entries())
    by_digest[entry.digest()] = &entry;
  std::vector<const muster::v1::FileEntry*> entries;
  entries.reserve(order.digests.size());
  for (const std::string& digest : order.digests)
    entries.push_back(by_digest.at(digest));
  return entries;
}

class BucketDownload {
 public:
  BucketDownload(const Connection& scheduler, const std::string& node,
                 const BlobFetcher::Order& order, Drafts& drafts,
                 const S3Library& s3)
      : scheduler_(scheduler),
        bucket_(order.manifest.bucket()),
        entries_(EntriesOf(order)),
        drafts_(drafts),
        s3_(s3) {
    header_.set_node(node);
    header_.mutable_folder()->set_job(order.job);
    header_.mutable_folder()->set_digest(order.folder);
  }

  // Outages are sat out here, since no later try could check what has come.
  absl::Status FetchPatiently(std::span<const Drafts::Piece> rest,
                              std::string& bytes,
                              const Interrupted& interrupted) {
    for (const absl::Time start = SteadyNow(); !interrupted();
         absl::SleepFor(kOutagePause)) {
      absl::Status status = Fetch(rest, bytes, interrupted);
      if (!absl::IsUnavailable(status)) return status;
      if (SteadyNow() - start > kLongestOutage)
        return absl::FailedPreconditionError(absl::StrCat(
            "the node could not read ", kS3Scheme, bucket_.bucket(), " for ",
            RoundedDuration(kLongestOutage), ", since ", status.message(),
            "; check that nodes can reach the object store"));
    }
    return absl::CancelledError();
  }

 private:
  absl::Status Fetch(std::span<const Drafts::Piece>& rest, std::string& bytes,
                     const Interrupted& interrupted) {
    ASSIGN_OR_RETURN(const v1::SignObjectsResponse response,
                     Sign(rest, interrupted));
    for (const muster::v1::SignedUrl& url : response.urls()) {
      bytes.clear();
      RETURN_IF_ERROR(Explain(s3_.Get(SignedUrl::Of(url), bytes, interrupted),
                              *entries_[rest.front().blob]));
      RETURN_IF_ERROR(drafts_.Write(rest.front(), bytes));
      rest = rest.subspan(1);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<v1::SignObjectsResponse> Sign(
      std::span<const Drafts::Piece> pieces,
      const Interrupted& interrupted) const {
    v1::SignObjectsRequest request = header_;
    for (const Drafts::Piece& piece : pieces) {
      v1::SignObjectsRequest::Range& range = *request.add_ranges();
      *range.mutable_entry() = *entries_[piece.blob];
      range.set_offset(piece.offset);
      range.set_size_bytes(piece.size_bytes);
    }
    const auto call = scheduler_.NewCall(absl::Minutes(1));
    v1::AgentService::Stub stub(scheduler_.channel());
    v1::SignObjectsResponse response;
    RETURN_IF_ERROR(AwaitCall(*call, interrupted, [&](CallDone done) {
      stub.async()->SignObjects(call.get(), &request, &response,
                                std::move(done));
    }));
    return response;
  }

  absl::Status Explain(const absl::Status& status,
                       const muster::v1::FileEntry& entry) const {
    if (status.ok() || absl::IsUnavailable(status) || absl::IsCancelled(status))
      return status;
    const std::string object = Printable(absl::StrCat(
        kS3Scheme, bucket_.bucket(), "/", bucket_.prefix(), entry.path()));
    if (absl::IsAborted(status) || absl::IsNotFound(status))
      return absl::InvalidArgumentError(absl::StrCat(
          object,
          " has been changed or deleted since it was listed; submit the job "
          "or add the data set again. A bucket with versioning keeps what "
          "jobs are pinned to"));
    return absl::InvalidArgumentError(absl::StrCat(
        "cannot read ", object, ", since ", status.message(),
        "; check the keys in the secret ", S3Url{bucket_.bucket()}.SecretName(),
        " of the job's owner"));
  }

  const Connection& scheduler_;
  const muster::v1::BucketFolder& bucket_;
  const std::vector<const muster::v1::FileEntry*> entries_;
  Drafts& drafts_;
  const S3Library& s3_;
  v1::SignObjectsRequest header_;
};

}  // namespace

std::vector<Drafts::Blob> ObjectsOf(const BlobFetcher::Order& order) {
  std::vector<Drafts::Blob> blobs;
  for (const muster::v1::FileEntry* entry : EntriesOf(order))
    blobs.push_back({entry->digest(), entry->size_bytes()});
  return blobs;
}

absl::Status DownloadObjects(const Connection& scheduler,
                             const std::string& node,
                             const BlobFetcher::Order& order, Drafts& drafts,
                             const Interrupted& interrupted) {
  ASSIGN_OR_RETURN(const S3Library* s3, S3Library::Load());
  BucketDownload download(scheduler, node, order, drafts, *s3);
  const std::vector<Drafts::Batch> batches = drafts.Plan(kObjectsInBatch);
  return ForEachInParallel(
      batches.size(), kObjectThreads, interrupted,
      [&](size_t number, std::string& buffer, const Interrupted& stopped) {
        return download.FetchPatiently(batches[number], buffer, stopped);
      });
}

}  // namespace muster::agent
