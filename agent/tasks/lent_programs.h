// Muster's own programs inside an image, for the steps of MPI and of Slurm
// scripts. They run on the node's glibc, since the image's may be older.

#ifndef MUSTER_AGENT_TASKS_LENT_PROGRAMS_H_
#define MUSTER_AGENT_TASKS_LENT_PROGRAMS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/file.h"

namespace muster::agent {

// There, it is laid out like the node's installation.
inline constexpr char kPrefixInImage[] = "/.muster";

// Makes that in `folder`, and returns the runtime's options that mount it.
absl::StatusOr<std::vector<std::string>> LendPrograms(
    const Path& program_directory, const Path& folder);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_LENT_PROGRAMS_H_
