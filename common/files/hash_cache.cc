#include "common/files/hash_cache.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/units.h"
#include "common/files/digest.h"

namespace muster {
namespace {

// Then comes the digest of the rest, and then the entries as memory holds them.
constexpr std::string_view kHashCacheHeader = "muster hashes 1\n";
constexpr size_t kChecksumDigits = 64;
// Less than this is hashed sooner than a cache is written.
constexpr int64_t kBytesWorthCaching = 4 * kMiB;
constexpr size_t kFilesWorthCaching = 200;
constexpr absl::Duration kCacheLife = absl::Hours(24 * 90);

// A write within the same tick of the file system's clock would not show.
bool HasSettled(const LocalFile& file, absl::Time now) {
  const bool coarse = file.changed_ns % 1'000'000'000 == 0;
  return absl::FromUnixNanos(file.changed_ns) <
         now - absl::Milliseconds(coarse ? 2100 : 25);
}

void RemoveOldCaches(const Path& directory, absl::Time now) {
  WalkTree(directory, [&](const LocalFile& file) {
    if (absl::FromUnixNanos(file.modified_ns) < now - kCacheLife)
      unlink(file.source.c_str());
    return Walk::kSkipFolder;
  });
}

}  // namespace

HashCache::HashCache(const Path& directory, const Path& folder)
    : path_(directory / DigestOf(folder.native()).substr(0, 32)) {
  const std::string content = ReadFile(path_, 128 * kMiB).value_or("");
  std::string_view rest = content;
  if (!absl::ConsumePrefix(&rest, kHashCacheHeader) ||
      rest.size() <= kChecksumDigits ||
      !absl::ConsumePrefix(&rest, DigestOf(rest.substr(kChecksumDigits))))
    return;
  entries_.resize(rest.size() / sizeof(Entry));
  std::memcpy(entries_.data(), rest.data(), entries_.size() * sizeof(Entry));
}

HashCache::Key HashCache::KeyOf(const LocalFile& file) {
  return {static_cast<int64_t>(file.inode), file.size_bytes, file.modified_ns,
          file.changed_ns};
}

std::string HashCache::Find(const LocalFile& file) const {
  const Key key = KeyOf(file);
  const auto entry = std::ranges::lower_bound(entries_, key, {}, &Entry::key);
  if (entry == entries_.end() || entry->key != key) return "";
  return absl::BytesToHexString({entry->digest.data(), entry->digest.size()});
}

void HashCache::Replace(std::span<const LocalFile> files,
                        std::span<const std::string> digests) {
  std::vector<Entry> entries;
  int64_t bytes = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    std::string digest;
    if (!files[i].IsRegular() || files[i].inode == 0 ||
        !HasSettled(files[i], start_) ||
        !absl::HexStringToBytes(digests[i], &digest))
      continue;
    Entry& entry = entries.emplace_back(KeyOf(files[i]));
    digest.copy(entry.digest.data(), entry.digest.size());
    bytes += files[i].size_bytes;
  }
  std::ranges::sort(entries, {}, &Entry::key);
  if (std::exchange(entries_, {}) == entries ||
      (bytes < kBytesWorthCaching && entries.size() < kFilesWorthCaching))
    return;
  const std::string_view body(reinterpret_cast<const char*>(entries.data()),
                              entries.size() * sizeof(Entry));
  MakeDirectories(path_.parent_path()).IgnoreError();
  RemoveOldCaches(path_.parent_path(), start_);
  ReplaceFile(path_, absl::StrCat(kHashCacheHeader, DigestOf(body), body),
              Durability::kSurvivesProcess)
      .IgnoreError();
}

void HashCache::Discard() const { unlink(path_.c_str()); }

}  // namespace muster
