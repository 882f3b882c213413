// The rules for a job's parameters, and for a sweep over them.

#ifndef MUSTER_COMMON_JOBS_PARAM_SPEC_H_
#define MUSTER_COMMON_JOBS_PARAM_SPEC_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "muster/v1/job.pb.h"

namespace muster {

// For what also names a variable, as an input or a parameter does.
absl::Status CheckVariableName(std::string_view name);

// Checks the job's `params` and `sweep`, and fills in the sweep's defaults and
// the `array` that follows from it. Errors are as for CompleteJobSpec.
absl::Status CompleteParamsAndSweep(v1::JobSpec& spec);

// A sentence if the command does not mention this parameter, or else "".
std::string NoteOfUnused(const std::string& param, const v1::JobSpec& spec);

}  // namespace muster

#endif  // MUSTER_COMMON_JOBS_PARAM_SPEC_H_
