#include "common/files/blob_store.h"

#include <unistd.h>

#include <cstdio>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/blob_writer.h"
#include "common/files/digest.h"
#include "common/files/manifest.h"

namespace muster {

absl::StatusOr<BlobStore> BlobStore::Open(Path root, Role role) {
  Path drafts = root / "incoming";
  RETURN_IF_ERROR(MakeDirectories(drafts));
  BlobStore store(std::move(root), std::move(drafts), role);
  RETURN_IF_ERROR(BlobWriter(store).Salvage());
  return store;
}

std::string BlobStore::PathOf(std::string_view digest) const {
  return absl::StrCat(root_.native(), "/", digest.substr(0, 2), "/", digest);
}

bool BlobStore::Contains(std::string_view digest) const {
  return IsDigest(digest) && access(PathOf(digest).c_str(), F_OK) == 0;
}

absl::Status BlobStore::Read(std::string_view digest, ChunkTaker take) const {
  const auto lost = [&](bool found_damaged) {
    const std::string aside = DamagedCopyOf(digest);
    if (IsDigest(digest) && Exists(aside))
      return absl::DataLossError(absl::StrCat(
          "blob ", digest, " is damaged, and was moved to ", aside));
    return absl::DataLossError(absl::StrCat(
        "blob ", digest, found_damaged ? " is damaged" : " is gone"));
  };
  if (!Contains(digest)) return lost(/*found_damaged=*/false);
  Hasher hasher;
  return ForEachChunk(PathOf(digest), [&](std::string chunk, bool last) {
    hasher.Add(chunk);
    if (!last || hasher.Finish() == digest) return take(std::move(chunk), last);
    if (role_ == Role::kCache ||
        rename(PathOf(digest).c_str(), DamagedCopyOf(digest).c_str()) != 0)
      unlink(PathOf(digest).c_str());
    return lost(/*found_damaged=*/true);
  });
}

absl::StatusOr<std::string> BlobStore::ReadWhole(std::string_view digest,
                                                 int64_t limit_bytes) const {
  if (!Contains(digest)) return absl::NotFoundError("it has not been uploaded");
  const int64_t size = SizeOrZero(PathOf(digest));
  if (size > limit_bytes)
    return absl::OutOfRangeError("it is larger than the limit of " +
                                 FormatSize(limit_bytes));
  std::string bytes;
  bytes.reserve(size);
  RETURN_IF_ERROR(Read(digest, [&](const std::string& chunk, bool /*last*/) {
    bytes += chunk;
    return absl::OkStatus();
  }));
  return bytes;
}

absl::StatusOr<v1::Manifest> BlobStore::ReadManifest(
    std::string_view digest) const {
  const absl::StatusOr<std::string> bytes =
      ReadWhole(digest, kMaxManifestBytes);
  if (absl::IsNotFound(bytes.status()))
    return absl::NotFoundError("its manifest has not been uploaded");
  RETURN_IF_ERROR(At("its manifest", bytes.status()));
  return ParseManifest(*bytes);
}

absl::StatusOr<v1::Manifest> BlobStore::ReadCompleteManifest(
    std::string_view digest) const {
  ASSIGN_OR_RETURN(v1::Manifest manifest, ReadManifest(digest));
  for (const v1::FileEntry& entry : manifest.entries()) {
    if (entry.kind() == v1::FILE_KIND_REGULAR && !Contains(entry.digest()))
      return MissingBlobError(entry);
  }
  return manifest;
}

void BlobStore::ForEachBlob(
    absl::FunctionRef<void(const std::string&)> visit) const {
  for (const std::string& folder : NamesIn(root_)) {
    if (folder.size() != 2) continue;
    for (const std::string& name : NamesIn(root_ / folder)) {
      if (IsDigest(name)) visit(name);
    }
  }
}

absl::Status MissingBlobError(const v1::FileEntry& entry) {
  return absl::NotFoundError(absl::StrCat(
      "the blob of '", Printable(entry.path()), "' has not been uploaded"));
}

}  // namespace muster
