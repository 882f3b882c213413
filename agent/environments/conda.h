// Python environments, built by micromamba, mamba or conda.

#ifndef MUSTER_AGENT_ENVIRONMENTS_CONDA_H_
#define MUSTER_AGENT_ENVIRONMENTS_CONDA_H_

#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "agent/environments/build.h"
#include "common/base/file.h"

namespace muster::agent {

struct CondaEnvironment {
  Path prefix;
  // Those of the file's `variables` section.
  std::map<std::string, std::string> variables;
};

// Builds the environment in a folder below `store`, unless it is there with the
// versions that the job is pinned to. `text`
// is pip's requirements if `file_name` ends in .txt, and otherwise an
// environment.yml. INVALID_ARGUMENT if it cannot be built.
absl::StatusOr<CondaEnvironment> BuildConda(const Path& installer,
                                            const std::string& file_name,
                                            std::string_view text,
                                            const Path& store,
                                            const BuildWatcher& watcher);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_ENVIRONMENTS_CONDA_H_
