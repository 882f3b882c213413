#ifndef MUSTER_CLI_SUBMIT_CONDA_FILE_H_
#define MUSTER_CLI_SUBMIT_CONDA_FILE_H_

#include "absl/status/status.h"
#include "common/base/file.h"
#include "muster/v1/job.pb.h"

namespace muster::cli {

// Puts an environment.yml or a requirements.txt into the spec.
absl::Status ReadCondaFile(const Path& path, const Path& code,
                           v1::JobSpec& spec);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_CONDA_FILE_H_
