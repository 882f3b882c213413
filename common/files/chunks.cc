#include "common/files/chunks.h"

#include <algorithm>
#include <cstddef>
#include <future>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/files/digest.h"

namespace muster {

void DigestList::Add(std::string_view digest) {
  std::string raw;
  CHECK(absl::HexStringToBytes(digest, &raw) && raw.size() == kDigestBytes);
  bytes_ += raw;
}

std::string DigestList::operator[](size_t place) const {
  return absl::BytesToHexString(
      std::string_view(bytes_).substr(place * kDigestBytes, kDigestBytes));
}

HashedBlob HashBytes(std::string_view bytes) {
  HashedBlob blob = {DigestOf(bytes), std::ssize(bytes)};
  if (blob.size_bytes <= kChunkBytes) return blob;
  for (size_t at = 0; at < bytes.size(); at += kChunkBytes)
    blob.chunks.Add(DigestOf(bytes.substr(at, kChunkBytes)));
  return blob;
}

absl::StatusOr<HashedBlob> HashFile(const Path& path, int64_t limit_bytes,
                                    absl::FunctionRef<void(int64_t)> progress) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenRegularFile(path));
  HashedBlob blob;
  Hasher whole;
  std::string chunk;
  do {
    RETURN_IF_ERROR(ReadInto(
        file.get(), blob.size_bytes,
        std::min(kChunkBytes, limit_bytes - blob.size_bytes), path, chunk));
    // Side by side, so that the second hash takes no longer.
    std::future<std::string> own;
    if (std::ssize(chunk) == kChunkBytes ||
        (blob.size_bytes > 0 && !chunk.empty()))
      own = std::async(std::launch::async, DigestOf, std::string_view(chunk));
    whole.Add(chunk);
    if (own.valid()) blob.chunks.Add(own.get());
    blob.size_bytes += std::ssize(chunk);
    progress(std::ssize(chunk));
  } while (std::ssize(chunk) == kChunkBytes);
  blob.digest = whole.Finish();
  if (blob.chunks.size() == 1) blob.chunks = {};
  return blob;
}

}  // namespace muster
