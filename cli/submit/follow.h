// Stays with a job until it ends.

#ifndef MUSTER_CLI_SUBMIT_FOLLOW_H_
#define MUSTER_CLI_SUBMIT_FOLLOW_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "cli/client/client.h"

namespace muster::cli {

// Says why the job waits and what it was granted, prints its output, and says
// how it ended. Ctrl-C ends this process and leaves the job running. Returns
// the exit status that stands for the job's.
absl::StatusOr<int> Follow(const Client& client, const v1::Job& submitted);

// Prints its trials once it has ended, and returns that same status.
absl::StatusOr<int> AwaitSweep(const Client& client, int64_t id);

// Says why the job waits. Returns it once it runs, or has ended.
absl::StatusOr<v1::Job> AwaitRunning(const Client& client, int64_t id);

// Prints the logs of the request's attempt and of each later one, with a note
// between them, and with `announce` one before the first. Returns the job once
// it has ended.
absl::StatusOr<v1::Job> FollowLogs(const Client& client, v1::Job job,
                                   v1::StreamLogsRequest request,
                                   bool announce);

// Prints the logs of an array's elements, one after another, as the request
// asks.
absl::Status PrintElementLogs(const Client& client, v1::Job array,
                              v1::StreamLogsRequest request);

// Says how an ended job ended, and returns that same status.
int ReportEnding(const v1::Job& job);

absl::Status CheckNotSchedule(const v1::Job& job);
// As AwaitRunning, for a verb that enters the job. It fails unless the job
// runs, and is a single one.
absl::StatusOr<v1::Job> RequireRunning(const Client& client, int64_t id);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_FOLLOW_H_
