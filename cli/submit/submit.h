// Sends a job and its files to the scheduler.

#ifndef MUSTER_CLI_SUBMIT_SUBMIT_H_
#define MUSTER_CLI_SUBMIT_SUBMIT_H_

#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "cli/submit/job_request.h"
#include "cli/submit/snapshot.h"

namespace muster::cli {

struct JobFiles {
  std::optional<Selection> code;
  std::map<std::string, Selection> inputs;
};

// Needs no cluster. Tells the user what it leaves out.
absl::StatusOr<JobFiles> SelectFiles(const JobRequest& request);

// A job that the cluster could never run is INVALID_ARGUMENT.
absl::StatusOr<v1::Job> UploadAndSubmit(const Client& client, v1::JobSpec spec,
                                        const JobFiles& files);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_SUBMIT_H_
