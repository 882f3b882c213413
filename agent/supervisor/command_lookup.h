// Finds a job's program as a shell would, and says in words why it cannot run.

#ifndef MUSTER_AGENT_SUPERVISOR_COMMAND_LOOKUP_H_
#define MUSTER_AGENT_SUPERVISOR_COMMAND_LOOKUP_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/base/file.h"

namespace muster::agent {

// Looks from the current directory. NOT_FOUND if there is no such program, and
// FAILED_PRECONDITION if it cannot be executed.
absl::StatusOr<Path> FindCommand(const std::string& command,
                                 std::string_view search_path);

// For a program that FindCommand gave and that exec refused with `error`.
absl::Status ExplainExecError(const std::string& command, const Path& program,
                              int error);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_COMMAND_LOOKUP_H_
