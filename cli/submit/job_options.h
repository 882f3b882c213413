#ifndef MUSTER_CLI_SUBMIT_JOB_OPTIONS_H_
#define MUSTER_CLI_SUBMIT_JOB_OPTIONS_H_

#include <string>
#include <vector>

#include "cli/submit/job_request.h"

namespace muster::cli {

// The one list of a job's options: flags, a job file's keys and the help all
// come from it. They store into `request`.
std::vector<Option> JobOptions(JobRequest& request);

const Option& Named(const std::vector<Option>& options,
                    const std::string& name);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_JOB_OPTIONS_H_
