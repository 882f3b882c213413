// Stays with a job until it ends.

#ifndef MUSTER_CLI_SUBMIT_FOLLOW_H_
#define MUSTER_CLI_SUBMIT_FOLLOW_H_

#include "absl/status/statusor.h"
#include "cli/client/client.h"

namespace muster::cli {

// Says why the job waits and what it was granted, prints its output, and says
// how it ended. Ctrl-C ends this process and leaves the job running. Returns
// the exit status that stands for the job's.
absl::StatusOr<int> Follow(const Client& client, const v1::Job& submitted);

// Says how an ended job ended, and returns that same status.
int ReportEnding(const v1::Job& job);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_FOLLOW_H_
