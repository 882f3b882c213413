// Sends a job and its files to the scheduler.

#ifndef MUSTER_CLI_SUBMIT_SUBMIT_H_
#define MUSTER_CLI_SUBMIT_SUBMIT_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "cli/submit/job_request.h"
#include "cli/submit/snapshot.h"
#include "common/files/local_tree.h"

namespace muster::cli {

struct JobFiles {
  std::optional<Selection> code;
  std::map<std::string, Selection> inputs;
  // Of the job's Python environment, if they are to be recorded.
  std::vector<std::string> packages;
};

// These need no cluster, and tell the user what they leave out. The last two
// record where the code came from, and the last does the work of all.
absl::StatusOr<std::map<std::string, Selection>> SelectInputs(
    const JobRequest& request);
absl::Status ReadSecretFiles(JobRequest& request);
// Nothing for a job that runs in place.
absl::StatusOr<std::optional<Selection>> SelectSnapshot(JobRequest& request);
absl::StatusOr<JobFiles> SelectFiles(JobRequest& request);

// Uploads what the scheduler lacks of a folder, and returns its digest.
absl::StatusOr<std::string> SendFolder(const Client& client,
                                       Selection selection,
                                       const std::string& label,
                                       FileTimes times = FileTimes::kDropped);

// Does that for a job's files, and puts their digests in its spec.
absl::Status SendFiles(const Client& client, JobFiles files, v1::JobSpec& spec);

absl::StatusOr<v1::Job> UploadAndSubmit(const Client& client, v1::JobSpec spec,
                                        JobFiles files);

// For a job that nobody follows. Returns the exit status.
absl::StatusOr<int> PrintId(const v1::Job& job);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_SUBMIT_H_
