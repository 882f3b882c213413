#ifndef MUSTER_CLI_SUBMIT_PIPELINE_FILE_H_
#define MUSTER_CLI_SUBMIT_PIPELINE_FILE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "cli/submit/job_request.h"

namespace muster::cli {

// Puts each job after those that it waits for. In `jobs`, the id -N is the N-th
// of them. In the result it is the N-th there.
absl::StatusOr<std::vector<JobRequest>> InOrderOfNeed(
    std::vector<JobRequest> jobs);

// The jobs of a pipeline file, complete and in an order in which each names
// only earlier ones, as SubmitPipeline takes them. The flags apply to all.
absl::StatusOr<std::vector<JobRequest>> ReadPipelineFile(const Path& path,
                                                         const JobFlags& flags);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_PIPELINE_FILE_H_
