#include "common/files/pieces.h"

#include <utility>

#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/files/digest.h"

namespace muster {

absl::Status ForEachPiece(const Path& path, PieceTaker take, int64_t offset) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenRegularFile(path));
  for (;; offset += kPieceBytes) {
    ASSIGN_OR_RETURN(std::string piece,
                     ReadAt(file.get(), offset, kPieceBytes, path));
    const bool last = std::ssize(piece) < kPieceBytes;
    RETURN_IF_ERROR(take(std::move(piece), last));
    if (last) return absl::OkStatus();
  }
}

absl::StatusOr<std::string> DigestOfFile(const Path& path) {
  Hasher hasher;
  RETURN_IF_ERROR(
      ForEachPiece(path, [&](const std::string& piece, bool /*last*/) {
        hasher.Add(piece);
        return absl::OkStatus();
      }));
  return hasher.Finish();
}

}  // namespace muster
