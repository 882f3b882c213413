#ifndef MUSTER_CLI_TRAIN_TRAINING_FILES_H_
#define MUSTER_CLI_TRAIN_TRAINING_FILES_H_

#include <string>

#include "absl/status/statusor.h"
#include "cli/submit/job_request.h"
#include "cli/submit/submit.h"

namespace muster::cli {

// Makes `source` the input "data". Of a folder here it takes only what the
// trainer would read, and refuses one that it would refuse. Returns whether
// that is IDX files.
absl::StatusOr<bool> AddTrainingData(const std::string& source,
                                     const std::string& label_column,
                                     JobRequest& request, JobFiles& files);

// Makes `source` the input "init", unless it is a URL. Returns what the
// trainer's --init is to be.
absl::StatusOr<std::string> AddFirstWeights(const std::string& source,
                                            JobRequest& request,
                                            JobFiles& files);

}  // namespace muster::cli

#endif  // MUSTER_CLI_TRAIN_TRAINING_FILES_H_
