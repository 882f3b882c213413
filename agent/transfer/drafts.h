#ifndef MUSTER_AGENT_TRANSFER_DRAFTS_H_
#define MUSTER_AGENT_TRANSFER_DRAFTS_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "agent/cache/blob_store.h"
#include "common/files/chunks.h"

namespace muster::agent {

// Blobs on their way into a store, whose pieces arrive in any order. Safe for
// any number of threads.
class Drafts {
 public:
  struct Blob {
    std::string digest;
    int64_t size_bytes = 0;
    DigestList chunks;
    // Nobody has checked that the chunks make it up.
    bool is_unchecked = false;
  };

  // A small blob, or a chunk of a large one.
  struct Piece {
    size_t blob = 0;
    int64_t offset = 0;
    int64_t size_bytes = 0;
  };
  using Batch = std::vector<Piece>;

  Drafts(BlobStore store, std::vector<Blob> blobs);

  const Blob& blob(const Piece& piece) const { return blobs_[piece.blob]; }
  std::string DigestOfPiece(const Piece& piece) const;
  int64_t total_bytes() const { return total_bytes_; }

  // All pieces in order, in batches of at most a chunk's size.
  std::vector<Batch> Plan(size_t most_pieces) const;

  // Takes the piece from an earlier try, or from another blob, if it is there.
  // `buffer` is for its own use.
  absl::StatusOr<bool> TakeFromDisk(const Piece& piece, std::string& buffer);
  // The caller has checked the bytes.
  absl::Status Write(const Piece& piece, std::string_view bytes);

  // Puts the blobs that are whole into the store.
  absl::Status Commit();
  // Drops all else, but may keep what large blobs have, for the next try.
  void Close(bool keeps_parts);

  // For a peer. False if these bytes are still to come after `patience`.
  bool AwaitPiece(std::string_view digest, int64_t offset,
                  absl::Duration patience) const;
  // Where the blob is until it is committed.
  std::string DraftOf(std::string_view digest) const {
    return store_.DraftOf(digest, writer_);
  }

 private:
  struct State {
    size_t first_piece = 0;
    int64_t pieces_to_come = 0;
    bool is_committed = false;
  };

  absl::Status NoteWritten(const Piece& piece);
  absl::Status Seal(const Blob& blob) const;
  absl::Status Flush(const std::vector<size_t>& blobs) const;

  const BlobStore store_;
  const std::vector<Blob> blobs_;
  const std::string writer_;
  int64_t total_bytes_ = 0;
  absl::flat_hash_map<std::string_view, size_t> places_;  // In `blobs_`.
  absl::flat_hash_set<size_t> resumed_;
  absl::flat_hash_map<std::string, BlobStore::ChunkPlace> known_chunks_;

  absl::Mutex writing_;
  mutable absl::Mutex mutex_;
  std::vector<State> states_ ABSL_GUARDED_BY(mutex_);
  std::vector<bool> has_piece_ ABSL_GUARDED_BY(mutex_);
  std::vector<size_t> whole_ ABSL_GUARDED_BY(mutex_);
  int64_t whole_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TRANSFER_DRAFTS_H_
