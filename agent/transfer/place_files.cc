#include "agent/transfer/place_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <map>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "agent/cache/blob_store.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/files/entries.h"
#include "common/files/local_tree.h"
#include "common/files/tree_writer.h"

namespace muster::agent {
namespace {

absl::Status PlaceEntry(const BlobStore& blobs, TreeWriter& writer,
                        const muster::v1::FileEntry& entry, const Path& path,
                        bool is_last_use) {
  // A job may have put a folder in the place of a file of its code, or the
  // reverse.
  if (const absl::StatusOr<LocalFile> there = Inspect(path, "");
      there.ok() &&
      there->IsDirectory() != (entry.kind() == muster::v1::FILE_KIND_DIRECTORY))
    RETURN_IF_ERROR(RemoveTree(path));
  if (entry.kind() != muster::v1::FILE_KIND_REGULAR)
    return writer.Create(entry).status();
  const std::string blob = blobs.PathOf(entry.digest());
  if (is_last_use) {
    chmod(blob.c_str(), entry.mode());
    return writer.Move(blob, entry.path());
  }
  ASSIGN_OR_RETURN(const UniqueFd from, OpenRegularFile(blob));
  ASSIGN_OR_RETURN(const UniqueFd to, writer.Create(entry));
  return CopyBytes(from.get(), to.get(), entry.size_bytes(), path);
}

}  // namespace

absl::Status PlaceFiles(const BlobStore& blobs, const Entries& entries,
                        const Path& root) {
  std::map<std::string, TreeWriter> writers;
  absl::flat_hash_map<std::string_view, int> uses;
  for (const auto& [path, entry] : entries) ++uses[entry.digest()];
  for (const auto& [path, entry] : entries) {
    const std::string top = path.substr(0, path.find('/'));
    if (!writers.contains(top)) {
      ASSIGN_OR_RETURN(TreeWriter writer, TreeWriter::Open(root / top));
      writers.emplace(top, std::move(writer));
    }
    muster::v1::FileEntry below = entry;
    below.set_path(path.substr(top.size() + 1));
    RETURN_IF_ERROR(PlaceEntry(blobs, writers.at(top), below, root / path,
                               --uses[entry.digest()] == 0));
  }
  // Scripts find their newest checkpoint by its time, and Python its bytecode.
  for (const auto& [path, entry] : std::views::reverse(entries)) {
    const timespec time =
        absl::ToTimespec(absl::FromUnixNanos(entry.modified_ns()));
    const std::array<timespec, 2> times = {time, time};
    utimensat(AT_FDCWD, (root / path).c_str(), times.data(),
              AT_SYMLINK_NOFOLLOW);
  }
  for (auto& [top, writer] : writers) RETURN_IF_ERROR(writer.Finish());
  return absl::OkStatus();
}

}  // namespace muster::agent
