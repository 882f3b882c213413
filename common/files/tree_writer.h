#ifndef MUSTER_COMMON_FILES_TREE_WRITER_H_
#define MUSTER_COMMON_FILES_TREE_WRITER_H_

#include <sys/types.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "common/base/unique_fd.h"
#include "muster/v1/file.pb.h"

namespace muster {

// Writes a manifest's entries into a folder, and nowhere else: it follows no
// link, not even one that was in the folder before.
class TreeWriter {
 public:
  // Makes `root` if need be.
  static absl::StatusOr<TreeWriter> Open(Path root);

  // Makes the entry, in place of any file or link of that name. For a regular
  // file it returns the descriptor to write the content to.
  absl::StatusOr<UniqueFd> Create(const v1::FileEntry& entry);

  // For a regular file: makes it another name of `source`. Returns false if the
  // file system will not have that.
  absl::StatusOr<bool> Link(const v1::FileEntry& entry,
                            const std::string& source);

  // Moves `source` to this path, in place of any file or link of that name.
  absl::Status Move(const Path& source, const std::string& path);

  // Gives the folders their modes, which until now might have barred writing.
  absl::Status Finish();

 private:
  TreeWriter(Path root, UniqueFd root_fd)
      : root_(std::move(root)), root_fd_(std::move(root_fd)) {}

  // Opens a folder below the root, making what is missing on the way.
  absl::StatusOr<UniqueFd> Descend(const Path& folder) const;
  // The same for the folder of this path. It is valid until the next call.
  absl::StatusOr<int> ParentOf(std::string_view path);

  Path root_;
  UniqueFd root_fd_;
  // Most entries lie beside the one before.
  std::string parent_;
  UniqueFd parent_fd_;
  std::vector<std::pair<Path, mode_t>> folder_modes_;
};

}  // namespace muster

#endif  // MUSTER_COMMON_FILES_TREE_WRITER_H_
