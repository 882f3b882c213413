// Asks git about a folder, so that all of the user's settings count.
#ifndef MUSTER_CLI_SUBMIT_GIT_H_
#define MUSTER_CLI_SUBMIT_GIT_H_

#include <optional>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"

namespace muster::cli {

struct GitView {
  Path top;  // Of the work tree.
  // Each is empty if there is none.
  std::string commit;
  std::string branch;
  bool is_dirty = false;  // A tracked file in the folder has changed.
  // Paths within the folder. Nothing is listed below an ignored folder.
  absl::flat_hash_set<std::string> ignored;
  absl::flat_hash_set<std::string> untracked;
};

struct GitQuestion {
  Path folder;  // Absolute.
  // Whether GIT_DIR and its kin are meant for this folder.
  bool heeds_variables = true;
  // Otherwise the files are not listed, and a slow git is not waited for.
  bool lists_files = true;
};

// The nearest folder at or above this one that has a .git, or else empty.
Path NearestRepository(Path folder);

// Nothing if the folder is in no repository, or in one that ignores all of it.
// UNAVAILABLE if git is not installed, and INVALID_ARGUMENT if it fails.
absl::StatusOr<std::optional<GitView>> AskGit(const GitQuestion& question);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_GIT_H_
