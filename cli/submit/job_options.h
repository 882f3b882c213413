#ifndef MUSTER_CLI_SUBMIT_JOB_OPTIONS_H_
#define MUSTER_CLI_SUBMIT_JOB_OPTIONS_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "cli/submit/job_request.h"
#include "common/jobs/option_table.h"

namespace muster::cli {

// SpecOptions, and those that name files here. They store into `request`.
std::vector<Option> JobOptions(JobRequest& request);

// Takes the place of any input of that name.
absl::Status SetInput(const std::string& name, std::string_view source,
                      JobRequest& request);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_JOB_OPTIONS_H_
