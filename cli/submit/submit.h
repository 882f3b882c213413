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

// These need no cluster, and tell the user what they leave out. The last does
// the work of the first two.
absl::StatusOr<std::map<std::string, Selection>> SelectInputs(
    const JobRequest& request);
absl::StatusOr<Selection> SelectSnapshot(const JobRequest& request);
absl::StatusOr<JobFiles> SelectFiles(const JobRequest& request);

// A job that the cluster could never run is INVALID_ARGUMENT.
absl::StatusOr<v1::Job> UploadAndSubmit(const Client& client, v1::JobSpec spec,
                                        const JobFiles& files);

// For a job that nobody follows. Returns the exit status.
absl::StatusOr<int> PrintId(const Client& client, const v1::Job& job);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_SUBMIT_H_
