#include "common/rpc/upload.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "common/base/file.h"
#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/base/units.h"
#include "common/files/chunks.h"
#include "common/rpc/connection.h"
#include "common/rpc/pack_sender.h"
#include "muster/v1/blob_service.grpc.pb.h"

namespace muster {
namespace {

constexpr size_t kDigestsPerCall = 20'000;
// From this many blobs on, it pays to ask about the whole folder first.
constexpr size_t kLargeFolder = 200;
constexpr int64_t kMaxStreams = 4;
constexpr int64_t kMaxBucketStreams = 8;
constexpr int64_t kBytesWorthAStream = 16 * kMiB;

class Upload {
 public:
  Upload(const Connection& connection, const LocalTree& tree,
         const ByteProgress& progress)
      : connection_(connection),
        tree_(tree),
        manifest_{.digest = tree.digest,
                  .size_bytes = std::ssize(tree.manifest)},
        progress_(progress) {}

  absl::Status Run() {
    RETURN_IF_ERROR(FindMissing());
    bool is_direct = false;
    // Less is sent sooner than it is announced.
    if (total_bytes_ >= kUnpackedBytes) {
      v1::FindMissingBlobsRequest request;
      request.set_upload_bytes(total_bytes_);
      ASSIGN_OR_RETURN(const auto response, Ask(request));
      is_direct = response.signs_packs();
    }
    if (!packs_.empty())
      RETURN_IF_ERROR(RunInParallel(
          std::min(is_direct ? kMaxBucketStreams : kMaxStreams,
                   1 + (total_bytes_ / kBytesWorthAStream)),
          [&] {
            absl::Status status = NameChangedFile(SendPacks(is_direct));
            if (!status.ok()) next_ = packs_.size();
            return status;
          }));
    return NameChangedFile(JoinChunks());
  }

 private:
  using Source = LocalTree::Source;

  // A small blob, or a chunk of a large one.
  struct Range {
    std::string digest;
    const Source* source = nullptr;
    int64_t offset = 0;
    int64_t size_bytes = 0;
  };

  struct Pack {
    std::vector<Range> ranges;
    int64_t size_bytes = 0;
  };

  absl::StatusOr<v1::FindMissingBlobsResponse> Ask(
      const v1::FindMissingBlobsRequest& request) const {
    v1::FindMissingBlobsResponse response;
    RETURN_IF_ERROR(FromGrpc(
        v1::BlobService::Stub(connection_.channel())
            .FindMissingBlobs(connection_.NewCall(absl::Minutes(5)).get(),
                              request, &response)));
    return response;
  }

  // Leaves those that the scheduler lacks, each once.
  absl::Status KeepMissing(std::vector<Range>& ranges) const {
    absl::flat_hash_set<std::string> missing;
    for (size_t first = 0; first < ranges.size(); first += kDigestsPerCall) {
      v1::FindMissingBlobsRequest request;
      for (const Range& range :
           ranges | std::views::drop(first) | std::views::take(kDigestsPerCall))
        request.add_digests(range.digest);
      ASSIGN_OR_RETURN(const auto response, Ask(request));
      missing.insert(response.digests().begin(), response.digests().end());
    }
    std::erase_if(ranges, [&](const Range& range) {
      return missing.erase(range.digest) == 0;
    });
    return absl::OkStatus();
  }

  absl::Status FindMissing() {
    if (tree_.sources.size() >= kLargeFolder) {
      v1::FindMissingBlobsRequest request;
      request.set_manifest(tree_.digest);
      ASSIGN_OR_RETURN(const auto response, Ask(request));
      if (response.digests().empty()) return absl::OkStatus();
    }
    std::vector<Range> blobs;
    blobs.reserve(tree_.sources.size() + 1);
    for (const Source& source : tree_.sources)
      blobs.push_back({source.digest, &source, 0, source.size_bytes});
    blobs.push_back({manifest_.digest, &manifest_, 0, manifest_.size_bytes});
    RETURN_IF_ERROR(KeepMissing(blobs));
    std::vector<Range> chunks;
    for (Range& blob : blobs) {
      if (blob.size_bytes <= kChunkBytes) {
        AddToPack(std::move(blob));
        continue;
      }
      ASSIGN_OR_RETURN(DigestList digests, ChunksOf(*blob.source));
      for (int64_t offset = 0; offset < blob.size_bytes; offset += kChunkBytes)
        chunks.push_back({digests[offset / kChunkBytes], blob.source, offset,
                          std::min(kChunkBytes, blob.size_bytes - offset)});
      large_.emplace_back(blob.source, std::move(digests));
    }
    RETURN_IF_ERROR(KeepMissing(chunks));
    for (Range& chunk : chunks) AddToPack(std::move(chunk));
    return absl::OkStatus();
  }

  absl::StatusOr<DigestList> ChunksOf(const Source& source) const {
    if (&source == &manifest_) return HashBytes(tree_.manifest).chunks;
    if (!source.chunks.empty()) return source.chunks;
    ASSIGN_OR_RETURN(const HashedBlob blob,
                     HashFile(source.path, source.size_bytes, [](int64_t) {}));
    if (blob.digest != source.digest) return Changed(source);
    return blob.chunks;
  }

  void AddToPack(Range range) {
    if (packs_.empty() || range.size_bytes >= kUnpackedBytes ||
        packs_.back().ranges.back().size_bytes >= kUnpackedBytes ||
        packs_.back().size_bytes + range.size_bytes > kChunkBytes ||
        packs_.back().ranges.size() == kMostBlobsInPack)
      packs_.emplace_back();
    total_bytes_ += range.size_bytes;
    packs_.back().size_bytes += range.size_bytes;
    packs_.back().ranges.push_back(std::move(range));
  }

  // It stops at the size that was hashed, so a log that has grown does no harm.
  absl::Status Read(const Range& range, std::string& bytes) const {
    const Source& source = *range.source;
    if (&source == &manifest_) {
      bytes.assign(tree_.manifest, range.offset, range.size_bytes);
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const UniqueFd file, OpenRegularFile(source.path));
    RETURN_IF_ERROR(ReadInto(file.get(), range.offset, range.size_bytes,
                             source.path, bytes));
    return std::ssize(bytes) == range.size_bytes ? absl::OkStatus()
                                                 : Changed(source);
  }

  absl::Status SendPacks(bool is_direct) {
    PackSender sender(connection_, is_direct);
    std::string bytes;
    for (size_t place = 0; (place = next_++) < packs_.size();) {
      for (const Range& range : packs_[place].ranges) {
        RETURN_IF_ERROR(Read(range, bytes));
        RETURN_IF_ERROR(sender.Add(range.digest, bytes));
      }
      RETURN_IF_ERROR(sender.EndPack());
      const absl::MutexLock lock(mutex_);
      sent_bytes_ += packs_[place].size_bytes;
      if (progress_) progress_(sent_bytes_, total_bytes_);
    }
    return sender.Finish();
  }

  absl::Status JoinChunks() const {
    PackSender sender(connection_, /*is_direct=*/false);
    for (const auto& [source, chunks] : large_)
      RETURN_IF_ERROR(sender.Join(source->digest, chunks));
    return sender.Finish();
  }

  static absl::Status Changed(const Source& source) {
    return absl::DataLossError(
        absl::StrCat(source.path,
                     " changed while it was being sent; try again, or leave it "
                     "out in .musterignore"));
  }

  // The scheduler knows a blob that did not match only by its digest.
  absl::Status NameChangedFile(const absl::Status& status) const {
    if (!absl::IsDataLoss(status)) return status;
    for (const Pack& pack : packs_) {
      for (const Range& range : pack.ranges) {
        if (absl::StrContains(status.message(), range.digest))
          return Changed(*range.source);
      }
    }
    return status;
  }

  const Connection& connection_;
  const LocalTree& tree_;
  const Source manifest_;
  const ByteProgress& progress_;
  std::vector<Pack> packs_;
  std::vector<std::pair<const Source*, DigestList>> large_;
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
