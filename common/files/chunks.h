// A large blob is stored and moved as chunks, which are blobs themselves. So a
// small change costs one chunk, and a transfer can be passed on before it ends.
#ifndef MUSTER_COMMON_FILES_CHUNKS_H_
#define MUSTER_COMMON_FILES_CHUNKS_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "common/base/units.h"

namespace muster {

// All of a blob's chunks but the last have this size. No pack is larger.
inline constexpr int64_t kChunkBytes = 4 * kMiB;
// A blob of this size has a pack to itself, and so is deleted by itself.
inline constexpr int64_t kUnpackedBytes = kMiB;
// Bounds the messages that list a pack's blobs.
inline constexpr int kMostBlobsInPack = 8192;

// Digests as 32 bytes each, which is how messages and rows hold many.
class DigestList {
 public:
  static constexpr size_t kDigestBytes = 32;

  DigestList() = default;
  explicit DigestList(std::string bytes) : bytes_(std::move(bytes)) {}

  // `digest` must have a digest's form.
  void Add(std::string_view digest);
  std::string operator[](size_t place) const;
  size_t size() const { return bytes_.size() / kDigestBytes; }
  bool empty() const { return bytes_.empty(); }
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

struct HashedBlob {
  std::string digest;
  int64_t size_bytes = 0;
  DigestList chunks;  // Empty unless it is larger than one.
};

HashedBlob HashBytes(std::string_view bytes);

// Reads a regular file once, up to `limit_bytes`. `progress` hears of each
// further piece's size.
absl::StatusOr<HashedBlob> HashFile(const Path& path, int64_t limit_bytes,
                                    absl::FunctionRef<void(int64_t)> progress);

}  // namespace muster

#endif  // MUSTER_COMMON_FILES_CHUNKS_H_
