// Blobs on a disk: the scheduler's store, and each agent's cache.

#ifndef MUSTER_COMMON_FILES_BLOB_STORE_H_
#define MUSTER_COMMON_FILES_BLOB_STORE_H_

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "common/files/digest.h"
#include "muster/v1/file.pb.h"

namespace muster {

// A blob is the file ROOT/<first two digits>/<digest>. It appears there whole,
// verified and flushed, and never changes. Safe for any number of threads.
class BlobStore {
 public:
  // Clears away what interrupted writers left.
  static absl::StatusOr<BlobStore> Open(Path root);

  // Another store, on the same file system, that needs no opening.
  BlobStore Sibling(Path root) const { return {std::move(root), drafts_}; }

  const Path& root() const { return root_; }
  // Where blobs are while they arrive.
  const Path& drafts() const { return drafts_; }
  // `digest` must have a digest's form.
  Path PathOf(std::string_view digest) const;
  bool Contains(std::string_view digest) const;
  absl::StatusOr<v1::Manifest> ReadManifest(std::string_view digest) const;
  // NOT_FOUND unless every blob that it names is here too.
  absl::StatusOr<v1::Manifest> ReadCompleteManifest(
      std::string_view digest) const;
  // Removes all other blobs.
  void KeepOnly(const std::set<std::string>& digests) const;

 private:
  BlobStore(Path root, Path drafts)
      : root_(std::move(root)), drafts_(std::move(drafts)) {}

  Path root_;
  Path drafts_;
};

// Receives one stream of blobs, and flushes them in batches. Blobs that were
// not committed vanish with the writer.
class BlobWriter {
 public:
  explicit BlobWriter(const BlobStore& store) : store_(store) {}
  BlobWriter(const BlobWriter&) = delete;
  BlobWriter& operator=(const BlobWriter&) = delete;
  ~BlobWriter();

  // DATA_LOSS if the chunk completes a blob that does not match its digest.
  absl::Status Add(const v1::BlobChunk& chunk);
  // Makes every blob so far durable and visible.
  absl::Status Commit();

 private:
  struct Draft {
    std::string digest;
    Path path;
  };

  absl::Status FlushDrafts() const;

  const BlobStore& store_;
  std::vector<Draft> drafts_;
  int64_t draft_bytes_ = 0;
  UniqueFd unfinished_;  // The last draft, until its last chunk.
  Hasher hasher_;
};

}  // namespace muster

#endif  // MUSTER_COMMON_FILES_BLOB_STORE_H_
