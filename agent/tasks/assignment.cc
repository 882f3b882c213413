#include "agent/tasks/assignment.h"

#include "common/base/file.h"
#include "common/base/params.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace muster::agent {

std::vector<std::string> CommandOf(const muster::v1::JobSpec& spec) {
  const Params params(spec.params().begin(), spec.params().end());
  std::vector<std::string> command;
  for (const std::string& word : spec.command())
    command.push_back(FillParams(word, params));
  return command;
}

absl::Status WriteAssignment(const TaskDirectory& directory,
                             const v1::Assignment& assignment) {
  return ReplaceFile(directory.AssignmentFile(), assignment.SerializeAsString(),
                     Durability::kSurvivesProcess);
}

absl::StatusOr<v1::Assignment> ReadAssignment(const TaskDirectory& directory) {
  ASSIGN_OR_RETURN(const std::string bytes,
                   ReadFile(directory.AssignmentFile(), 16 * kMiB));
  v1::Assignment assignment;
  if (!assignment.ParseFromString(bytes) || !assignment.has_id())
    return absl::DataLossError(directory.AssignmentFile().native() +
                               " is damaged");
  if (v1::Format1Assignment old;
      !assignment.has_spec() && old.ParseFromString(bytes)) {
    muster::v1::JobSpec& spec = *assignment.mutable_spec();
    *spec.mutable_env() = old.env();
    spec.set_code_digest(old.code_digest());
    *spec.mutable_inputs() = old.inputs();
    *spec.mutable_time_limit() = old.time_limit();
  }
  return assignment;
}

}  // namespace muster::agent
