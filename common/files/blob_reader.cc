#include "common/files/blob_reader.h"

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/manifest.h"

namespace muster {

absl::StatusOr<std::string> BlobReader::ReadWhole(std::string_view digest,
                                                  int64_t limit_bytes) const {
  const std::optional<int64_t> size = SizeOf(digest);
  if (!size) return absl::NotFoundError("it has not been uploaded");
  if (*size > limit_bytes)
    return absl::OutOfRangeError("it is larger than the limit of " +
                                 FormatSize(limit_bytes));
  std::string bytes;
  bytes.reserve(*size);
  RETURN_IF_ERROR(Read(digest, [&](const std::string& piece, bool /*last*/) {
    bytes += piece;
    return absl::OkStatus();
  }));
  return bytes;
}

absl::StatusOr<v1::Manifest> BlobReader::ReadManifest(
    std::string_view digest) const {
  const absl::StatusOr<std::string> bytes =
      ReadWhole(digest, kMaxManifestBytes);
  if (absl::IsNotFound(bytes.status()))
    return absl::NotFoundError("its manifest has not been uploaded");
  if (absl::IsUnavailable(bytes.status())) return bytes.status();
  RETURN_IF_ERROR(At("its manifest", bytes.status()));
  return ParseManifest(*bytes);
}

absl::Status LostBlobError(std::string_view digest, std::string_view how) {
  return absl::DataLossError(absl::StrCat("blob ", digest, " is ", how));
}

}  // namespace muster
