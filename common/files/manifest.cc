#include "common/files/manifest.h"

#include <algorithm>
#include <climits>
#include <cstddef>
#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/digest.h"

namespace muster {
namespace {

absl::Status Refuse(const v1::FileEntry& entry, std::string_view problem) {
  return absl::InvalidArgumentError(absl::StrCat(
      "the path '", Printable(entry.path().substr(0, 200)), "' ", problem));
}

}  // namespace

absl::Status ValidatePath(std::string_view path) {
  v1::FileEntry entry;
  entry.set_path(path);
  entry.set_kind(v1::FILE_KIND_DIRECTORY);
  return ValidateEntry(entry);
}

absl::Status ValidateEntry(const v1::FileEntry& entry) {
  if (entry.path().size() >= PATH_MAX) return Refuse(entry, "is too long");
  for (const std::string_view part : absl::StrSplit(entry.path(), '/')) {
    if (part.empty() || part == "." || part == ".." ||
        absl::StrContains(part, '\0')) {
      return Refuse(
          entry, "must be relative, with no part that is empty, '.' or '..'");
    }
    if (part.size() > NAME_MAX)
      return Refuse(entry, "has a part longer than 255 bytes");
  }
  if (entry.mode() > 0777) return Refuse(entry, "has a mode above 0777");
  switch (entry.kind()) {
    case v1::FILE_KIND_REGULAR:
      if (entry.size_bytes() < 0 || entry.size_bytes() > kMaxFileBytes)
        return Refuse(entry, "has a size below 0 or above 8 TiB");
      return IsDigest(entry.digest())
                 ? absl::OkStatus()
                 : Refuse(entry, "needs a digest of 64 lower-case hex digits");
    case v1::FILE_KIND_LINK: {
      const std::string& target = entry.link_target();
      const bool valid = !target.empty() && target.size() < PATH_MAX &&
                         !absl::StrContains(target, '\0');
      return valid ? absl::OkStatus()
                   : Refuse(entry, "is a link without a valid target");
    }
    case v1::FILE_KIND_DIRECTORY:
      return absl::OkStatus();
    default:
      return Refuse(entry, "is neither a file, a folder nor a link");
  }
}

absl::StatusOr<v1::Manifest> ParseManifest(std::string_view bytes) {
  v1::Manifest manifest;
  if (!manifest.ParseFromString(bytes))
    return absl::InvalidArgumentError("the blob is not a Manifest");
  if (manifest.format_version() != kManifestFormatVersion) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the manifest has format_version ", manifest.format_version(),
        ", and this Muster reads version ", kManifestFormatVersion));
  }
  if (manifest.entries_size() > kMaxManifestEntries) {
    return absl::InvalidArgumentError(
        absl::StrCat("the manifest has more than the limit of ",
                     kMaxManifestEntries, " entries"));
  }
  absl::flat_hash_set<std::string_view> leaves;
  std::string_view previous;
  for (const v1::FileEntry& entry : manifest.entries()) {
    RETURN_IF_ERROR(ValidateEntry(entry));
    if (manifest.has_bucket() &&
        entry.digest() != DigestOfObject(manifest.bucket(), entry))
      return Refuse(entry, "does not have its object's digest");
    const std::string_view path = entry.path();
    if (path <= previous)
      return Refuse(entry,
                    "is repeated or out of order; sort the entries by path");
    for (size_t slash = path.find('/'); slash != std::string_view::npos;
         slash = path.find('/', slash + 1)) {
      if (leaves.contains(path.substr(0, slash)))
        return Refuse(entry, "leads through a link or a file");
    }
    if (entry.kind() != v1::FILE_KIND_DIRECTORY) leaves.insert(path);
    previous = path;
  }
  return manifest;
}

std::string DigestOfObject(const v1::BucketFolder& folder,
                           const v1::FileEntry& entry) {
  std::string identity;
  for (const std::string& part :
       {folder.owner(), folder.endpoint(), folder.bucket(),
        folder.prefix() + entry.path(), entry.etag(),
        absl::StrCat(entry.size_bytes())})
    absl::StrAppend(&identity, part.size(), ":", part);
  std::string digest = DigestOf(identity);
  // Otherwise it would be the digest of that text.
  std::ranges::reverse(digest);
  return digest;
}

std::vector<std::string> DigestsIn(const v1::Manifest& manifest) {
  std::vector<std::string> digests;
  absl::flat_hash_set<std::string_view> seen;
  for (const v1::FileEntry& entry : manifest.entries()) {
    if (entry.kind() == v1::FILE_KIND_REGULAR &&
        seen.insert(entry.digest()).second)
      digests.push_back(entry.digest());
  }
  return digests;
}

int64_t BytesIn(const v1::Manifest& manifest) {
  int64_t bytes = 0;
  for (const v1::FileEntry& entry : manifest.entries())
    bytes += entry.size_bytes();
  return bytes;
}

absl::Status NameLostFile(const absl::Status& status,
                          const v1::FileEntry& entry) {
  if (!absl::IsDataLoss(status)) return status;
  return absl::DataLossError(absl::StrCat(
      "the scheduler's copy of '", Printable(entry.path()),
      "' cannot be used, since ", status.message(),
      "; to repair it, add or submit a folder with that file again"));
}

absl::Status NameLostFile(const absl::Status& status,
                          const v1::Manifest& manifest) {
  if (!absl::IsDataLoss(status)) return status;
  for (const v1::FileEntry& entry : manifest.entries()) {
    if (!entry.digest().empty() &&
        absl::StrContains(status.message(), entry.digest()))
      return NameLostFile(status, entry);
  }
  return status;
}

bool IsWithin(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || path[folder.size()] == '/');
}

}  // namespace muster
