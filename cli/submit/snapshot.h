// Chooses the files that travel with a job. Errors are INVALID_ARGUMENT.
#ifndef MUSTER_CLI_SUBMIT_SNAPSHOT_H_
#define MUSTER_CLI_SUBMIT_SNAPSHOT_H_

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/submit/git.h"
#include "common/base/units.h"
#include "common/files/local_tree.h"

namespace muster::cli {

inline constexpr int64_t kMaxSnapshotBytes = kGiB;
inline constexpr int64_t kMaxSnapshotFiles = 100'000;

struct Selection {
  Path folder;  // Absolute.
  std::vector<LocalFile> files;
  // What was left out or added that the user might not expect.
  std::vector<std::string> notes;
  // It was named as a data set could be.
  bool is_bare_name = false;
};

struct Snapshot {
  Selection selection;
  std::map<std::string, std::string> source_folders;  // As in a JobSpec.
  std::optional<GitView> git;
};

struct SnapshotOptions {
  Path folder;  // Absolute.
  std::set<std::string> input_names;
  std::vector<Path> secret_files;
  std::string ignore_file;  // The name of those of another system.
  // Python projects that the job may import from where they lie.
  std::vector<Path> editable_projects;
};

// docs/snapshots.md has the rules. No file's content is read, so a folder that
// is too large is refused quickly.
absl::StatusOr<Snapshot> SelectCode(const SnapshotOptions& options);

// All of the folder but its credentials. Links give way to what they lead to,
// since data sets are often put together from links that would dangle on a
// node.
absl::StatusOr<Selection> SelectInput(const Path& folder,
                                      std::span<const Path> secret_files = {});

// As a folder that holds nothing else.
absl::StatusOr<Selection> SelectOneFile(const Path& file);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_SNAPSHOT_H_
