// Container images, unpacked by Apptainer.

#ifndef MUSTER_AGENT_ENVIRONMENTS_IMAGE_H_
#define MUSTER_AGENT_ENVIRONMENTS_IMAGE_H_

#include <string>

#include "absl/status/statusor.h"
#include "agent/environments/build.h"
#include "common/base/file.h"

namespace muster::agent {

struct Image {
  Path runtime;  // Apptainer, or Singularity.
  Path sandbox;
  std::string digest;  // Empty for a sandbox that someone else made.
};

// What the runtime's own variables begin with: APPTAINER or SINGULARITY.
std::string VariableStem(const Path& runtime);

// The runtime's option for one mount.
std::string MountOption(const Path& source, const Path& destination,
                        bool read_only);

// Unpacks the image into a folder below `store`, unless it is there. A sandbox
// needs no FUSE, unlike a SIF file. INVALID_ARGUMENT if the image is at fault.
absl::StatusOr<Image> PullImage(const Path& runtime,
                                const std::string& reference, const Path& store,
                                const BuildWatcher& watcher);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_ENVIRONMENTS_IMAGE_H_
