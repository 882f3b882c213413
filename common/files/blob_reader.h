#ifndef MUSTER_COMMON_FILES_BLOB_READER_H_
#define MUSTER_COMMON_FILES_BLOB_READER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/files/pieces.h"
#include "muster/v1/file.pb.h"

namespace muster {

// Blobs by their digests: the scheduler's store, or a node's cache.
class BlobReader {
 public:
  virtual ~BlobReader() = default;

  // Unset if it is not here.
  virtual std::optional<int64_t> SizeOf(std::string_view digest) const = 0;
  bool Contains(std::string_view digest) const {
    return SizeOf(digest).has_value();
  }

  // DATA_LOSS, with the digest, if the blob is gone or damaged. A damaged one
  // is gone from then on, and its last piece is withheld.
  virtual absl::Status Read(std::string_view digest, PieceTaker take) const = 0;

  // NOT_FOUND if it is not here. Otherwise as Read.
  absl::StatusOr<std::string> ReadWhole(std::string_view digest,
                                        int64_t limit_bytes) const;
  absl::StatusOr<v1::Manifest> ReadManifest(std::string_view digest) const;
};

// `how` is "gone" or "damaged".
absl::Status LostBlobError(std::string_view digest, std::string_view how);

}  // namespace muster

#endif  // MUSTER_COMMON_FILES_BLOB_READER_H_
