#ifndef MUSTER_COMMON_FILES_HASH_CACHE_H_
#define MUSTER_COMMON_FILES_HASH_CACHE_H_

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "common/base/file.h"
#include "common/files/local_tree.h"

namespace muster {

// Remembers the digests of one folder's files between runs, by inode, size and
// times. Its file may be lost or damaged at no cost but time.
class HashCache {
 public:
  // Reads the cache of `folder`, if `directory` has one. Call it before any of
  // the files is read.
  HashCache(const Path& directory, const Path& folder);

  // Empty unless the file is known, and unchanged.
  std::string Find(const LocalFile& file) const;

  // Saves the digests of these files, in place of all others.
  void Replace(std::span<const LocalFile> files,
               std::span<const std::string> digests);

  // For when one of its digests has proved wrong.
  void Discard() const;

 private:
  using Key = std::array<int64_t, 4>;
  struct Entry {
    bool operator==(const Entry&) const = default;

    Key key;
    std::array<char, 32> digest;
  };

  static Key KeyOf(const LocalFile& file);

  const Path path_;
  const absl::Time start_ = absl::Now();
  std::vector<Entry> entries_;  // By key.
};

}  // namespace muster

#endif  // MUSTER_COMMON_FILES_HASH_CACHE_H_
