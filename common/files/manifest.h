// The rules that make a manifest safe to write into a folder.

#ifndef MUSTER_COMMON_FILES_MANIFEST_H_
#define MUSTER_COMMON_FILES_MANIFEST_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/units.h"
#include "muster/v1/file.pb.h"

namespace muster {

inline constexpr int kManifestFormatVersion = 1;
inline constexpr int kMaxManifestEntries = 1'000'000;
inline constexpr int64_t kMaxManifestBytes = 256 * kMiB;
// A million of them still add up within 64 bits.
inline constexpr int64_t kMaxFileBytes = 8192 * kGiB;

// Checks that the path stays inside its folder.
absl::Status ValidatePath(std::string_view path);

// Checks the entry's path, and its other fields.
absl::Status ValidateEntry(const v1::FileEntry& entry);

// Parses and validates. Errors are INVALID_ARGUMENT.
absl::StatusOr<v1::Manifest> ParseManifest(std::string_view bytes);

// What stands for the digest of an object in a user's bucket. No bytes have
// that digest, and no object that another user has listed, so it names nothing
// else in a node's cache.
std::string DigestOfObject(const v1::BucketFolder& folder,
                           const v1::FileEntry& entry);

// The blobs that the manifest names, each once, in its order.
std::vector<std::string> DigestsIn(const v1::Manifest& manifest);

// The length of all of its files.
int64_t BytesIn(const v1::Manifest& manifest);

// Turns the DATA_LOSS of a blob that the scheduler had stored into words that
// name its file. Other statuses stay as they are.
absl::Status NameLostFile(const absl::Status& status,
                          const v1::FileEntry& entry);
absl::Status NameLostFile(const absl::Status& status,
                          const v1::Manifest& manifest);

// Whether `path` is `folder` or lies below it.
bool IsWithin(std::string_view path, std::string_view folder);

}  // namespace muster

#endif  // MUSTER_COMMON_FILES_MANIFEST_H_
