#include "agent/transfer/drafts.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "agent/cache/blob_store.h"
#include "agent/cache/stamp.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/base/units.h"
#include "common/files/blob_reader.h"
#include "common/files/chunks.h"
#include "common/files/digest.h"
#include "common/files/pieces.h"

namespace muster::agent {
namespace {

constexpr mode_t kBlobMode = 0444;
// These bound what a kill makes the node fetch again.
constexpr size_t kBlobsInCommit = 16384;
constexpr int64_t kBytesInCommit = 256 * kMiB;
// Above this many, one flush of the file system beats a flush of each file.
constexpr size_t kMostSingleFlushes = 16;

bool IsLarge(const Drafts::Blob& blob) { return blob.size_bytes > kChunkBytes; }

bool HasChunk(const std::string& path, int64_t offset, int64_t size_bytes,
              std::string_view digest, std::string& bytes) {
  const absl::StatusOr<UniqueFd> file = OpenRegularFile(path);
  return file.ok() &&
         ReadInto(file->get(), offset, size_bytes, path, bytes).ok() &&
         DigestOf(bytes) == digest;
}

}  // namespace

Drafts::Drafts(BlobStore store, std::vector<Blob> blobs)
    : store_(std::move(store)),
      blobs_(std::move(blobs)),
      writer_(RandomHex(4)) {
  absl::flat_hash_set<std::string> chunks;
  for (size_t i = 0; i < blobs_.size(); ++i) {
    const Blob& blob = blobs_[i];
    const int64_t pieces =
        std::max<int64_t>(1, (blob.size_bytes + kChunkBytes - 1) / kChunkBytes);
    places_[blob.digest] = i;
    states_.push_back({has_piece_.size(), pieces});
    has_piece_.resize(has_piece_.size() + pieces);
    total_bytes_ += blob.size_bytes;
    for (size_t j = 0; j < blob.chunks.size(); ++j)
      chunks.insert(blob.chunks[j]);
    // The new name keeps other writers from it.
    if (!blob.chunks.empty() && rename(store_.PartOf(blob.digest).c_str(),
                                       DraftOf(blob.digest).c_str()) == 0)
      resumed_.insert(i);
  }
  known_chunks_ = store_.FindChunks(chunks);
}

std::string Drafts::DigestOfPiece(const Piece& piece) const {
  return blob(piece).chunks.empty()
             ? blob(piece).digest
             : blob(piece).chunks[piece.offset / kChunkBytes];
}

std::vector<Drafts::Batch> Drafts::Plan(size_t most_pieces) const {
  std::vector<Batch> batches;
  int64_t bytes = 0;
  for (size_t i = 0; i < blobs_.size(); ++i) {
    const int64_t size = blobs_[i].size_bytes;
    for (int64_t at = 0; at == 0 || at < size; at += kChunkBytes) {
      const Piece piece = {i, at, std::min(kChunkBytes, size - at)};
      bytes += piece.size_bytes;
      if (batches.empty() || bytes > kChunkBytes ||
          batches.back().size() == most_pieces) {
        batches.emplace_back();
        bytes = piece.size_bytes;
      }
      batches.back().push_back(piece);
    }
  }
  return batches;
}

absl::StatusOr<bool> Drafts::TakeFromDisk(const Piece& piece,
                                          std::string& buffer) {
  if (blob(piece).chunks.empty()) return false;
  const std::string digest = DigestOfPiece(piece);
  if (resumed_.contains(piece.blob) &&
      HasChunk(DraftOf(blob(piece).digest), piece.offset, piece.size_bytes,
               digest, buffer)) {
    RETURN_IF_ERROR(NoteWritten(piece));
    return true;
  }
  const auto known = known_chunks_.find(digest);
  if (known == known_chunks_.end() ||
      !HasChunk(known->second.path, known->second.offset, piece.size_bytes,
                digest, buffer))
    return false;
  RETURN_IF_ERROR(Write(piece, buffer));
  return true;
}

absl::Status Drafts::Write(const Piece& piece, std::string_view bytes) {
  const bool is_large = IsLarge(blob(piece));
  const std::string path = DraftOf(blob(piece).digest);
  UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC,
                     is_large ? 0600 : kBlobMode));
  if (!file.valid()) return ErrnoError("create", path);
  if (piece.offset > 0 && lseek(file.get(), piece.offset, SEEK_SET) < 0)
    return ErrnoError("write", path);
  {
    // The kernel would have writers of one file spin while they wait.
    const absl::MutexLockMaybe lock(is_large ? &writing_ : nullptr);
    RETURN_IF_ERROR(WriteAll(file.get(), bytes, store_.root()));
  }
  // The disk works meanwhile, so that the flush finds little left to do.
  if (piece.size_bytes >= kUnpackedBytes &&
      store_.durability() == Durability::kSurvivesPowerCut)
    sync_file_range(file.get(), piece.offset, piece.size_bytes,
                    SYNC_FILE_RANGE_WRITE);
  file.Close();
  return NoteWritten(piece);
}

absl::Status Drafts::NoteWritten(const Piece& piece) {
  {
    const absl::MutexLock lock(mutex_);
    State& state = states_[piece.blob];
    has_piece_[state.first_piece + (piece.offset / kChunkBytes)] = true;
    if (--state.pieces_to_come > 0) return absl::OkStatus();
  }
  if (IsLarge(blob(piece))) RETURN_IF_ERROR(Seal(blob(piece)));
  {
    const absl::MutexLock lock(mutex_);
    whole_.push_back(piece.blob);
    whole_bytes_ += blob(piece).size_bytes;
    if (whole_.size() < kBlobsInCommit && whole_bytes_ < kBytesInCommit)
      return absl::OkStatus();
  }
  return Commit();
}

absl::Status Drafts::Seal(const Blob& blob) const {
  const std::string path = DraftOf(blob.digest);
  // An earlier try's part may be anything.
  if (truncate(path.c_str(), blob.size_bytes) != 0)
    return ErrnoError("write", path);
  if (blob.is_unchecked) {
    ASSIGN_OR_RETURN(const std::string digest, DigestOfFile(path));
    if (digest != blob.digest) return LostBlobError(blob.digest, "damaged");
  }
  if (!blob.chunks.empty()) store_.RecordChunks(blob.digest, blob.chunks);
  return absl::OkStatus();
}

absl::Status Drafts::Flush(const std::vector<size_t>& blobs) const {
  if (store_.durability() != Durability::kSurvivesPowerCut)
    return absl::OkStatus();
  if (blobs.size() <= kMostSingleFlushes) {
    for (const size_t i : blobs)
      RETURN_IF_ERROR(Sync(DraftOf(blobs_[i].digest)));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const UniqueFd root, Open(store_.root(), O_RDONLY));
  return syncfs(root.get()) == 0 ? absl::OkStatus()
                                 : ErrnoError("flush", store_.root().native());
}

absl::Status Drafts::Commit() {
  std::vector<size_t> whole;
  {
    const absl::MutexLock lock(mutex_);
    whole.swap(whole_);
    whole_bytes_ = 0;
  }
  // Bytes before names: after a power cut, no name may stand for lost bytes.
  RETURN_IF_ERROR(Flush(whole));
  for (const size_t i : whole) {
    const std::string draft = DraftOf(blobs_[i].digest);
    const std::string path = store_.PathOf(blobs_[i].digest);
    if (IsLarge(blobs_[i])) chmod(draft.c_str(), kBlobMode);
    if (rename(draft.c_str(), path.c_str()) != 0) {
      RETURN_IF_ERROR(MakeDirectories(Path(path).parent_path()));
      if (rename(draft.c_str(), path.c_str()) != 0)
        return ErrnoError("store", path);
    }
    if (store_.durability() == Durability::kSurvivesPowerCut) Stamp(path);
  }
  const absl::MutexLock lock(mutex_);
  for (const size_t i : whole) states_[i].is_committed = true;
  return absl::OkStatus();
}

void Drafts::Close(bool keeps_parts) {
  const absl::MutexLock lock(mutex_);
  is_closed_ = true;
  for (size_t i = 0; i < blobs_.size(); ++i) {
    if (states_[i].is_committed) continue;
    const std::string draft = DraftOf(blobs_[i].digest);
    if (keeps_parts && !blobs_[i].chunks.empty()) {
      rename(draft.c_str(), store_.PartOf(blobs_[i].digest).c_str());
    } else {
      unlink(draft.c_str());
    }
  }
}

bool Drafts::AwaitPiece(std::string_view digest, int64_t offset,
                        absl::Duration patience) const {
  const auto found = places_.find(digest);
  if (found == places_.end() || offset > blobs_[found->second].size_bytes - 1)
    return true;
  const auto is_over = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return is_closed_ || has_piece_[states_[found->second].first_piece +
                                    (offset / kChunkBytes)];
  };
  const absl::MutexLock lock(mutex_);
  return mutex_.AwaitWithTimeout(absl::Condition(&is_over), patience);
}

}  // namespace muster::agent
