#include "scheduler/blobs/pack_writer.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/files/chunks.h"
#include "common/files/digest.h"
#include "scheduler/blobs/blob_index.h"
#include "scheduler/store/pack_table.h"

namespace muster::scheduler {
namespace {

PackRecord RecordOfOne(const std::string& digest, int64_t size_bytes) {
  DigestList digests;
  digests.Add(digest);
  PackRecord record;
  record.set_digests(digests.bytes());
  record.add_sizes(size_bytes);
  return record;
}

}  // namespace

bool PackWriter::ClaimChecked(const std::string& digest) {
  const std::optional<BlobInfo> info = store_.index().Find(digest);
  return info && !info->is_unchecked && store_.Claim(digest, job_);
}

absl::Status PackWriter::Add(const std::string& digest,
                             std::string_view bytes) {
  if (sizes_.contains(digest) || ClaimChecked(digest)) return absl::OkStatus();
  if (std::ssize(bytes) >= kUnpackedBytes)
    return StorePack(RecordOfOne(digest, std::ssize(bytes)), bytes);
  if (std::ssize(bytes_) + std::ssize(bytes) > kChunkBytes ||
      record_.sizes_size() == kMostBlobsInPack)
    RETURN_IF_ERROR(Commit());
  sizes_[digest] = std::ssize(bytes);
  digests_.Add(digest);
  record_.add_sizes(std::ssize(bytes));
  bytes_ += bytes;
  return absl::OkStatus();
}

absl::Status PackWriter::Join(const std::string& digest,
                              const DigestList& chunks, bool is_unchecked) {
  int64_t total = 0;
  bool is_regular = chunks.size() > 1;
  for (size_t place = 0; place < chunks.size(); ++place) {
    const std::string chunk = chunks[place];
    int64_t size = 0;
    if (const auto pending = sizes_.find(chunk); pending != sizes_.end()) {
      size = pending->second;
    } else if (store_.Claim(chunk, job_)) {
      size = store_.index().Locate(chunk).value_or(Extent()).size_bytes;
    } else {
      return absl::NotFoundError(
          absl::StrCat("a chunk of blob ", digest, " has not been uploaded"));
    }
    is_regular &=
        size == kChunkBytes || (size > 0 && place + 1 == chunks.size());
    total += size;
  }
  if (!is_regular)
    return absl::InvalidArgumentError(absl::StrCat(
        "blob ", digest,
        " needs several chunks, of which all but the last have 4 MiB"));
  if (ClaimChecked(digest)) return absl::OkStatus();
  PackRecord& record = joined_[store_.NewId()] = RecordOfOne(digest, total);
  record.set_chunk_digests(chunks.bytes());
  record.set_is_unchecked(is_unchecked);
  return absl::OkStatus();
}

absl::StatusOr<HashedBlob> PackWriter::AddBytes(std::string_view bytes) {
  HashedBlob blob = HashBytes(bytes);
  for (size_t place = 0; place < blob.chunks.size(); ++place)
    RETURN_IF_ERROR(Add(blob.chunks[place],
                        bytes.substr(place * kChunkBytes, kChunkBytes)));
  RETURN_IF_ERROR(blob.chunks.empty()
                      ? Add(blob.digest, bytes)
                      : Join(blob.digest, blob.chunks, /*is_unchecked=*/false));
  return blob;
}

absl::StatusOr<HashedBlob> PackWriter::AddFile(const Path& path) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenRegularFile(path));
  HashedBlob blob;
  Hasher whole;
  std::string chunk;
  do {
    RETURN_IF_ERROR(
        ReadInto(file.get(), blob.size_bytes, kChunkBytes, path, chunk));
    if (blob.size_bytes == 0 && std::ssize(chunk) < kChunkBytes)
      return AddBytes(chunk);
    if (chunk.empty()) break;
    const std::string digest = DigestOf(chunk);
    RETURN_IF_ERROR(Add(digest, chunk));
    whole.Add(chunk);
    blob.chunks.Add(digest);
    blob.size_bytes += std::ssize(chunk);
  } while (std::ssize(chunk) == kChunkBytes);
  blob.digest = whole.Finish();
  if (blob.chunks.size() == 1) return HashedBlob{blob.digest, blob.size_bytes};
  RETURN_IF_ERROR(Join(blob.digest, blob.chunks, /*is_unchecked=*/false));
  return blob;
}

absl::Status PackWriter::StorePack(PackRecord record, std::string_view bytes) {
  const PackId id = store_.NewId();
  RETURN_IF_ERROR(store_.PutObject(id, record, bytes));
  return store_.Commit({{id, std::move(record)}}, job_);
}

absl::Status PackWriter::CommitSmallBlobs() {
  if (sizes_.empty()) return absl::OkStatus();
  sizes_.clear();
  record_.set_digests(std::exchange(digests_, {}).bytes());
  absl::Status stored = StorePack(std::exchange(record_, {}), bytes_);
  bytes_.clear();
  return stored;
}

absl::Status PackWriter::Commit() {
  const std::map<PackId, PackRecord> joined = std::exchange(joined_, {});
  RETURN_IF_ERROR(CommitSmallBlobs());
  return joined.empty() ? absl::OkStatus() : store_.Commit(joined, job_);
}

}  // namespace muster::scheduler
