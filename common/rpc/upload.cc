#include "common/rpc/upload.h"

#include <algorithm>
#include <atomic>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/files/blob_sender.h"
#include "common/rpc/connection.h"
#include "muster/v1/blob_service.grpc.pb.h"

namespace muster {
namespace {

constexpr size_t kDigestsPerCall = 20'000;
// From this many blobs on, it pays to ask about the whole folder first.
constexpr size_t kLargeFolder = 200;
constexpr int64_t kMaxStreams = 4;
constexpr int64_t kBytesWorthAStream = 16 * kMiB;

class Upload {
 public:
  Upload(const Connection& connection, const LocalTree& tree,
         const ByteProgress& progress)
      : connection_(connection),
        stub_(connection.channel()),
        tree_(tree),
        manifest_{.digest = tree.digest,
                  .size_bytes = std::ssize(tree.manifest)},
        progress_(progress) {}

  absl::Status Run() {
    RETURN_IF_ERROR(FindMissing());
    if (missing_.empty()) return absl::OkStatus();
    return RunInParallel(
        std::min(kMaxStreams, 1 + (total_bytes_ / kBytesWorthAStream)), [this] {
          absl::Status status = NameChangedFile(RunStream());
          if (!status.ok()) next_ = missing_.size();
          return status;
        });
  }

 private:
  struct Missing {
    const LocalTree::Source* source = nullptr;
    int64_t offset = 0;
  };

  absl::StatusOr<v1::FindMissingBlobsResponse> Ask(
      const v1::FindMissingBlobsRequest& request) {
    v1::FindMissingBlobsResponse response;
    RETURN_IF_ERROR(FromGrpc(stub_.FindMissingBlobs(
        connection_.NewCall(absl::Minutes(5)).get(), request, &response)));
    return response;
  }

  absl::Status FindMissing() {
    if (tree_.sources.size() >= kLargeFolder) {
      v1::FindMissingBlobsRequest request;
      request.set_manifest(tree_.digest);
      ASSIGN_OR_RETURN(const v1::FindMissingBlobsResponse response,
                       Ask(request));
      if (response.digests().empty()) return absl::OkStatus();
    }
    const size_t count = tree_.sources.size() + 1;
    const auto source_at = [&](size_t i) {
      return i + 1 < count ? &tree_.sources[i] : &manifest_;
    };
    for (size_t first = 0; first < count; first += kDigestsPerCall) {
      const size_t end = std::min(count, first + kDigestsPerCall);
      v1::FindMissingBlobsRequest request;
      for (size_t i = first; i < end; ++i) {
        const LocalTree::Source& source = *source_at(i);
        request.add_digests(source.digest);
        if (!source.grown_from.empty())
          (*request.mutable_grown_from())[source.digest] = source.grown_from;
      }
      ASSIGN_OR_RETURN(const v1::FindMissingBlobsResponse response,
                       Ask(request));
      const absl::flat_hash_set<std::string_view> wanted(
          response.digests().begin(), response.digests().end());
      for (size_t i = first; i < end; ++i) {
        const LocalTree::Source* source = source_at(i);
        if (!wanted.contains(source->digest)) continue;
        const auto begun = response.offsets().find(source->digest);
        const bool resumes = source != &manifest_ &&
                             begun != response.offsets().end() &&
                             begun->second <= source->size_bytes;
        total_bytes_ +=
            source->size_bytes -
            missing_.emplace_back(source, resumes ? begun->second : 0).offset;
      }
    }
    return absl::OkStatus();
  }

  absl::Status RunStream() {
    // No deadline fits every size; keepalive ends the call if the peer is gone.
    const auto call = connection_.NewCall(absl::InfiniteDuration());
    v1::UploadBlobsResponse response;
    const auto stream = stub_.UploadBlobs(call.get(), &response);
    bool stream_ended = false;
    BlobSender sender([&](BlobSender::Chunks chunks) {
      v1::UploadBlobsRequest request;
      *request.mutable_chunks() = std::move(chunks);
      stream_ended = !stream->Write(request);
      if (stream_ended) return absl::UnavailableError("the upload broke off");
      Count(request);
      return absl::OkStatus();
    });
    absl::Status sent;
    for (size_t place = 0; sent.ok() && (place = next_++) < missing_.size();) {
      const auto& [source, offset] = missing_[place];
      sent = source == &manifest_
                 ? sender.AddBytes(source->digest, tree_.manifest)
                 : sender.AddFile(source->digest, source->path, offset);
    }
    if (sent.ok()) sent = sender.Flush();
    if (sent.ok()) stream->WritesDone();
    if (!sent.ok() && !stream_ended) call->TryCancel();
    const absl::Status finished = FromGrpc(stream->Finish());
    return sent.ok() || (stream_ended && !finished.ok()) ? finished : sent;
  }

  void Count(const v1::UploadBlobsRequest& request) {
    const absl::MutexLock lock(mutex_);
    for (const v1::BlobChunk& chunk : request.chunks())
      sent_bytes_ += std::ssize(chunk.data());
    if (progress_) progress_(std::min(sent_bytes_, total_bytes_), total_bytes_);
  }

  // The scheduler knows a blob that did not match only by its digest.
  absl::Status NameChangedFile(const absl::Status& status) const {
    if (!absl::IsDataLoss(status)) return status;
    for (const LocalTree::Source& source : tree_.sources) {
      if (absl::StrContains(status.message(), source.digest)) {
        return absl::DataLossError(
            absl::StrCat(source.path,
                         " changed while it was being sent; try again, or "
                         "leave it out in .musterignore"));
      }
    }
    return status;
  }

  const Connection& connection_;
  v1::BlobService::Stub stub_;
  const LocalTree& tree_;
  const LocalTree::Source manifest_;
  const ByteProgress& progress_;
  std::vector<Missing> missing_;
  int64_t total_bytes_ = 0;
  std::atomic<size_t> next_ = 0;
  absl::Mutex mutex_;
  int64_t sent_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace

absl::Status UploadTree(const Connection& connection, const LocalTree& tree,
                        const ByteProgress& progress) {
  return Upload(connection, tree, progress).Run();
}

}  // namespace muster
