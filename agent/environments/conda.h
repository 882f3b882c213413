// Python environments, built by micromamba, mamba or conda.

#ifndef MUSTER_AGENT_ENVIRONMENTS_CONDA_H_
#define MUSTER_AGENT_ENVIRONMENTS_CONDA_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "agent/environments/build.h"
#include "agent/environments/package_environment.h"
#include "agent/environments/project.h"
#include "common/base/file.h"

namespace muster::agent {

// Builds the environment in a folder below `store`, unless it is there with the
// versions that the job is pinned to. `text` is pip's requirements if `file`,
// its path in the project, ends in .txt, and otherwise an environment.yml.
// INVALID_ARGUMENT if it cannot be built.
absl::StatusOr<PackageEnvironment> BuildConda(
    const Path& installer, const std::string& file, std::string_view text,
    const Project& project, const Path& store, const BuildWatcher& watcher);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_ENVIRONMENTS_CONDA_H_
