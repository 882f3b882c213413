// Reads files of any size in bounded memory.

#ifndef MUSTER_COMMON_FILES_PIECES_H_
#define MUSTER_COMMON_FILES_PIECES_H_

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "common/base/units.h"

namespace muster {

// Well below gRPC's limit of 4 MiB a message, also when two add up.
inline constexpr int64_t kPieceBytes = kMiB;

using PieceTaker =
    absl::FunctionRef<absl::Status(std::string piece, bool last)>;

// Hands a regular file to `take` in pieces, of which there is at least one.
absl::Status ForEachPiece(const Path& path, PieceTaker take,
                          int64_t offset = 0);

absl::StatusOr<std::string> DigestOfFile(const Path& path);

}  // namespace muster

#endif  // MUSTER_COMMON_FILES_PIECES_H_
