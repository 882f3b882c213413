#ifndef MUSTER_CLI_SUBMIT_PIPELINE_FILE_H_
#define MUSTER_CLI_SUBMIT_PIPELINE_FILE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "cli/submit/job_request.h"

namespace muster::cli {

// The jobs of a pipeline file, complete and in an order in which each names
// only earlier ones, as SubmitPipeline takes them. The flags apply to all.
absl::StatusOr<std::vector<JobRequest>> ReadPipelineFile(const Path& path,
                                                         const JobFlags& flags);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_PIPELINE_FILE_H_
