// A job's command, from what people type.
#ifndef MUSTER_COMMON_JOBS_COMMAND_H_
#define MUSTER_COMMON_JOBS_COMMAND_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "muster/v1/job.pb.h"

namespace muster {

// The words of a line, or `sh -c LINE` if it needs a shell.
std::vector<std::string> CommandOfLine(std::string_view line);

// Gives a rerun other words, or more if they begin with a dash or with Hydra's
// KEY=VALUE, and keeps its parameters true to what it then runs. `spec` begins
// as that of the job `id`.
absl::Status ChangeCommand(int64_t id, std::vector<std::string> words,
                           v1::JobSpec& spec);

// Where the command passes `old_value` under the parameter's name, puts the
// parameter's braces there, so that the program gets what the job records.
void PassParam(const std::string& name, const std::string& old_value,
               v1::JobSpec& spec);

}  // namespace muster

#endif  // MUSTER_COMMON_JOBS_COMMAND_H_
