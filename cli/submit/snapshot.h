// Chooses the files that travel with a job. Errors are INVALID_ARGUMENT.

#ifndef MUSTER_CLI_SUBMIT_SNAPSHOT_H_
#define MUSTER_CLI_SUBMIT_SNAPSHOT_H_

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/units.h"
#include "common/files/local_tree.h"

namespace muster::cli {

inline constexpr int64_t kMaxSnapshotBytes = kGiB;
inline constexpr int64_t kMaxSnapshotFiles = 100'000;

struct Selection {
  Path folder;  // Absolute.
  std::vector<LocalFile> files;
  // What was left out that the user might miss.
  std::vector<std::string> notes;
  // It was named as a data set could be.
  bool is_bare_name = false;
};

// The folder less .git, what its ignore files name, Muster's own home, backups,
// ./outputs and the top-level `input_names`. `folder` is absolute. No file's
// content is read, so one that is too large is refused quickly.
absl::StatusOr<Selection> SelectCode(const Path& folder,
                                     const std::set<std::string>& input_names);

// All of the folder. Links to files count as those files, since data sets are
// often put together from links that would dangle on a node.
absl::StatusOr<Selection> SelectInput(const Path& folder);

// As a folder that holds nothing else.
absl::StatusOr<Selection> SelectOneFile(const Path& file);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_SNAPSHOT_H_
