#include "common/files/chunks.h"

#include <utility>

#include "common/base/status.h"
#include "common/files/digest.h"

namespace muster {

absl::Status ForEachChunk(const Path& path, ChunkTaker take, int64_t offset) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenRegularFile(path));
  for (;; offset += kChunkBytes) {
    ASSIGN_OR_RETURN(std::string chunk,
                     ReadAt(file.get(), offset, kChunkBytes, path));
    const bool last = std::ssize(chunk) < kChunkBytes;
    RETURN_IF_ERROR(take(std::move(chunk), last));
    if (last) return absl::OkStatus();
  }
}

absl::StatusOr<std::string> DigestOfFile(const Path& path) {
  Hasher hasher;
  RETURN_IF_ERROR(
      ForEachChunk(path, [&](const std::string& chunk, bool /*last*/) {
        hasher.Add(chunk);
        return absl::OkStatus();
      }));
  return hasher.Finish();
}

}  // namespace muster
