// File operations that report an absl::Status naming the path. Every descriptor
// is closed on exec.

#ifndef MUSTER_COMMON_BASE_FILE_H_
#define MUSTER_COMMON_BASE_FILE_H_

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/unique_fd.h"

namespace muster {

using Path = std::filesystem::path;

absl::StatusOr<UniqueFd> Open(const Path& path, int flags, mode_t mode = 0600);

// Opens for reading what a job may have swapped for a link or a pipe.
absl::StatusOr<UniqueFd> OpenRegularFile(const Path& path);

// Reads until `limit` bytes or the end. `path` is for the error.
absl::StatusOr<std::string> ReadAt(int fd, int64_t offset, int64_t limit,
                                   const Path& path);
// The same, into memory that a loop can use again.
absl::Status ReadInto(int fd, int64_t offset, int64_t limit, const Path& path,
                      std::string& bytes);

absl::Status WriteAll(int fd, std::string_view bytes, const Path& path);
// Copies the first `count` bytes of a file into an empty one. ABORTED if there
// are fewer.
absl::Status CopyBytes(int from, int to, int64_t count, const Path& path);

// OUT_OF_RANGE if the file is longer than `limit`. Works on pipes too.
absl::StatusOr<std::string> ReadFile(const Path& path, int64_t limit);

enum class Durability : uint8_t { kSurvivesProcess, kSurvivesPowerCut };

// Readers see the old content or the new, never a part. Only the owner may
// read.
absl::Status ReplaceFile(const Path& path, std::string_view content,
                         Durability durability);

// Flushes a file, or the names in a directory, to the disk.
absl::Status Sync(const Path& path);

// Makes the directory and its missing parents.
absl::Status MakeDirectories(const Path& path, mode_t mode = 0700);

// The names in a directory, sorted.
absl::StatusOr<std::vector<std::string>> ListDirectory(const Path& path);
// The same, but none if it cannot be listed.
std::vector<std::string> NamesIn(const Path& path);

// Removes a tree, read-only folders included. It follows no link, even one that
// takes a folder's place meanwhile.
absl::Status RemoveTree(const Path& path);

// From now on Open, Exists and IsDirectory find nothing outside `root`, which
// is absolute. For a process of one thread that reads files for someone else.
void ConfineFilesTo(const Path& root);

bool Exists(const Path& path);
bool IsDirectory(const Path& path);

// The file's length, or 0 if there is no such file.
int64_t SizeOrZero(const Path& path);

// The length of all regular files below a folder, or of one file.
int64_t TreeBytes(const Path& path);
struct DiskSpace {
  int64_t bytes = 0;
  int64_t free_bytes = 0;
};
// Of the disk that has this path, or none if it cannot be measured.
DiskSpace MeasureDisk(const Path& path);

// Absolute, with the links among its existing parts resolved.
Path Absolute(const Path& path);

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_FILE_H_
