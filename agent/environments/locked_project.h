// The environments of projects that have a lock file.

#ifndef MUSTER_AGENT_ENVIRONMENTS_LOCKED_PROJECT_H_
#define MUSTER_AGENT_ENVIRONMENTS_LOCKED_PROJECT_H_

#include "absl/status/statusor.h"
#include "agent/environments/build.h"
#include "agent/environments/package_environment.h"
#include "agent/environments/project.h"
#include "common/base/file.h"

namespace muster::agent {

// Each builds in a folder below `store`, unless that is done. INVALID_ARGUMENT
// if it cannot be built.
absl::StatusOr<PackageEnvironment> BuildUv(const Path& uv,
                                           const Project& project,
                                           const Path& store,
                                           BuildWatcher watcher);
absl::StatusOr<PackageEnvironment> BuildPixi(const Path& pixi,
                                             const Project& project,
                                             const Path& store,
                                             const BuildWatcher& watcher);

// Lets `pixi run` in the job's folder use that environment, and install none.
absl::Status LinkPixiEnvironment(const PackageEnvironment& environment,
                                 const Path& work);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_ENVIRONMENTS_LOCKED_PROJECT_H_
