// A job, or a sweep, as YAML. Errors name the file and the line.

#ifndef MUSTER_CLI_SUBMIT_JOB_FILE_H_
#define MUSTER_CLI_SUBMIT_JOB_FILE_H_

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "cli/submit/job_request.h"
#include "common/options/yaml_file.h"

namespace muster::cli {

YamlKeys JobFileKeys();
// Those, and `jobs`.
YamlKeys PipelineKeys();
absl::Status ApplyEntries(std::span<const YamlEntry> entries,
                          JobRequest& request);

absl::StatusOr<JobRequest> ReadJobFile(const Path& path);
std::string RenderJobFile(const JobRequest& request);
// For jobs in which the id -N is the N-th of them.
std::string RenderPipelineFile(std::span<const JobRequest> jobs);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_JOB_FILE_H_
