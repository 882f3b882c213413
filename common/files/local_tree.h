// Turns files on this machine into a manifest: list them, choose, then hash.

#ifndef MUSTER_COMMON_FILES_LOCAL_TREE_H_
#define MUSTER_COMMON_FILES_LOCAL_TREE_H_

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "common/files/chunks.h"

namespace muster {

struct LocalFile {
  bool IsRegular() const { return S_ISREG(mode); }
  bool IsDirectory() const { return S_ISDIR(mode); }
  bool IsLink() const { return S_ISLNK(mode); }
  // A socket, a pipe or a device, which no manifest can hold.
  bool IsSpecial() const { return !IsRegular() && !IsDirectory() && !IsLink(); }
  std::string_view Name() const {
    return std::string_view(path).substr(path.rfind('/') + 1);
  }

  std::string path;    // As the manifest will have it.
  std::string source;  // No Path, of which a million would be large.
  mode_t mode = 0;
  int64_t size_bytes = 0;  // 0 unless it is a regular file.
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;
  uint64_t inode = 0;
  uint64_t links = 1;  // How many names it has.
  // For a link: the text that it travels with, if that is not its own.
  std::string link_target = {};
};

// Describes `source` itself, not what it may link to.
absl::StatusOr<LocalFile> Inspect(std::string source, std::string path);

enum class Walk : uint8_t { kContinue, kSkipFolder, kStop };

// Visits all below `root`, level by level, never through a link. Returns an
// error for each folder or file that could not be looked at.
std::vector<absl::Status> WalkTree(
    const Path& root, absl::FunctionRef<Walk(const LocalFile&)> visit);

// A folder that is ready to upload.
struct LocalTree {
  struct Source {
    std::string digest;
    std::string path;
    int64_t size_bytes = 0;
    DigestList chunks;  // Of a large one, if it has just been read.
  };

  std::string digest;  // Of `manifest`.
  std::string manifest;
  // For each blob that the manifest names, a file with those bytes.
  std::vector<Source> sources;
};

// Is told how far some work has come, by one thread at a time.
using ByteProgress =
    std::function<void(int64_t done_bytes, int64_t total_bytes)>;

class HashCache;

// Without them, equal folders have equal digests.
enum class FileTimes : uint8_t { kDropped, kKept };

// Hashes the files, none of which may be special, on several threads. It reads
// only those that `cache` does not know, and leaves all of them in it.
absl::StatusOr<LocalTree> HashTree(std::vector<LocalFile> files,
                                   HashCache* cache = nullptr,
                                   const ByteProgress& progress = nullptr,
                                   FileTimes times = FileTimes::kDropped);

}  // namespace muster

#endif  // MUSTER_COMMON_FILES_LOCAL_TREE_H_
