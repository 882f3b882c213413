// The rules for a JobSpec. The scheduler enforces them, and the CLI checks them
// first, so that it uploads nothing for a job that would be refused.

#ifndef MUSTER_COMMON_JOBS_JOB_SPEC_H_
#define MUSTER_COMMON_JOBS_JOB_SPEC_H_

#include <string_view>

#include "absl/status/status.h"
#include "common/base/job_bounds.h"
#include "muster/v1/job.pb.h"

namespace muster {

// Fills in the defaults and what follows from other fields, and checks each.
// Errors are INVALID_ARGUMENT, and have an ErrorDetail.
absl::Status CompleteJobSpec(v1::JobSpec& spec);

// For what is to be an argument or a variable of a process.
absl::Status CheckArgument(std::string_view text);

// For a folder that the nodes already have.
absl::Status CheckNodePath(std::string_view path);

absl::Status CheckSecretName(std::string_view name);

}  // namespace muster

#endif  // MUSTER_COMMON_JOBS_JOB_SPEC_H_
