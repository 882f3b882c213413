#ifndef MUSTER_CLI_SUBMIT_SUBMIT_PIPELINE_H_
#define MUSTER_CLI_SUBMIT_SUBMIT_PIPELINE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "cli/submit/job_request.h"

namespace muster::cli {

// Submits all of the jobs or none, and then prints their ids or follows them in
// turn. Returns the exit status.
absl::StatusOr<int> SubmitPipelineJobs(const Client& client,
                                       std::vector<JobRequest> requests,
                                       bool follow);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_SUBMIT_PIPELINE_H_
