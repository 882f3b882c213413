// Blobs on a disk: the scheduler's store, and each agent's cache.

#ifndef MUSTER_COMMON_FILES_BLOB_STORE_H_
#define MUSTER_COMMON_FILES_BLOB_STORE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "common/files/chunks.h"
#include "muster/v1/file.pb.h"

namespace muster {

// A blob is the file ROOT/<first two digits>/<digest>. It appears there whole,
// verified and flushed, and never changes. Safe for any number of threads.
class BlobStore {
 public:
  // A damaged blob is deleted from a cache. An original is only moved aside,
  // since most of it may yet be saved.
  enum class Role : uint8_t { kCache, kOriginals };

  // Keeps the whole blobs that interrupted writers left, and the starts of
  // large ones.
  static absl::StatusOr<BlobStore> Open(Path root, Role role = Role::kCache);

  // Another store, on the same file system, that needs no opening.
  BlobStore Sibling(Path root) const {
    return {std::move(root), drafts_, role_};
  }

  const Path& root() const { return root_; }
  // Where blobs are while they arrive.
  const Path& drafts() const { return drafts_; }

  // `digest` must have a digest's form.
  std::string PathOf(std::string_view digest) const;
  bool Contains(std::string_view digest) const;
  std::string DamagedCopyOf(std::string_view digest) const {
    return PathOf(digest) + ".damaged";
  }

  // DATA_LOSS, with the digest, if the blob is gone or damaged. A damaged one
  // is gone from then on, and its last chunk is withheld.
  absl::Status Read(std::string_view digest, ChunkTaker take) const;
  // NOT_FOUND if it is not here. Otherwise as Read.
  absl::StatusOr<std::string> ReadWhole(std::string_view digest,
                                        int64_t limit_bytes) const;
  absl::StatusOr<v1::Manifest> ReadManifest(std::string_view digest) const;
  // NOT_FOUND unless every blob that it names is here too.
  absl::StatusOr<v1::Manifest> ReadCompleteManifest(
      std::string_view digest) const;

  // `visit` may remove the blob.
  void ForEachBlob(
      absl::FunctionRef<void(const std::string& digest)> visit) const;

 private:
  BlobStore(Path root, Path drafts, Role role)
      : root_(std::move(root)), drafts_(std::move(drafts)), role_(role) {}

  Path root_;
  Path drafts_;
  Role role_;
};

// Says that the blob of this entry has not been uploaded.
absl::Status MissingBlobError(const v1::FileEntry& entry);

}  // namespace muster

#endif  // MUSTER_COMMON_FILES_BLOB_STORE_H_
