#ifndef MUSTER_AGENT_ENVIRONMENTS_PROJECT_H_
#define MUSTER_AGENT_ENVIRONMENTS_PROJECT_H_

#include <set>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "agent/environments/build.h"
#include "common/base/file.h"
#include "common/files/entries.h"

namespace muster::agent {

// In an environment's folder: where installers find their copy of the snapshot.
inline constexpr char kProjectFolder[] = "project";

// A job's snapshot, as something to install from.
//
// An environment outlasts changes of the project's code. So after the build,
// nothing of the copy stays but what the installers have made there, such as
// compiled extensions, and a job cannot run another job's code.
class Project {
 public:
  // `folder` has the files of `entries`, unchanged.
  Project(Path folder, Entries entries)
      : folder_(std::move(folder)), entries_(std::move(entries)) {}

  bool Has(std::string_view path) const { return entries_.contains(path); }
  // Changes with the files that decide what installing it gives.
  std::string InstallKey() const;
  // The same for a file of requirements, with this text and this path. Empty if
  // it names nothing of the snapshot.
  std::string KeyOfRequirements(std::string_view text, const Path& file) const;

  struct Recipe {
    Path store;
    std::string key;
    std::string doing;  // As for Build.
    Path prefix;        // Of the result, within its folder.
  };
  // Returns the environment's folder. `install` finds the copy there.
  absl::StatusOr<Path> BuildOnce(
      const Recipe& recipe, const BuildWatcher& watcher,
      absl::FunctionRef<absl::Status(Build&)> install) const;

 private:
  void AddNamedPaths(std::string_view text, const Path& file,
                     std::set<std::string>& paths) const;
  // Of the sources of which the environment has copies.
  std::string DigestOfCopied(const Path& folder, const Path& prefix) const;
  absl::Status CopyTo(const Path& copy) const;
  void RemoveFrom(const Path& copy) const;

  const Path folder_;
  const Entries entries_;
};

// Where the environment with this key is built.
Path EnvironmentFolder(const Path& store, std::string_view key);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_ENVIRONMENTS_PROJECT_H_
