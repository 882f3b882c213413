#include <algorithm>

#include "absl/strings/str_cat.h"
#include "cli/render/json.h"
#include "cli/render/log_printer.h"
#include "cli/submit/follow.h"
#include "cli/verbs/verbs.h"

namespace muster::cli {
namespace {

// One element for each rank, and for each stretch of a log whose middle was
// dropped. With timestamps, one for each second.
absl::StatusOr<int> PrintAsJson(const Client& client,
                                const v1::StreamLogsRequest& request) {
  std::vector<v1::StreamLogsResponse> stretches;
  RETURN_IF_ERROR(
      client.StreamLogs(request, [&](const v1::StreamLogsResponse& chunk) {
        const bool continues =
            !stretches.empty() && stretches.back().rank() == chunk.rank() &&
            stretches.back().time().seconds() == chunk.time().seconds() &&
            stretches.back().offset() + std::ssize(stretches.back().data()) ==
                chunk.offset();
        if (continues) {
          stretches.back().mutable_data()->append(chunk.data());
        } else {
          stretches.push_back(chunk);
        }
        return absl::OkStatus();
      }));
  return Finish(RenderJson(stretches));
}

}  // namespace

absl::StatusOr<int> LogsVerb(Invocation& invocation) {
  bool follow = false;
  bool json = false;
  std::optional<int> rank;
  int attempt = 0;
  std::optional<int> tail;
  bool timestamps = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"ID [OPTIONS]"},
           .summary =
               "Prints what a job wrote to standard output and standard error. "
               "With several processes, each line begins with its rank. An "
               "array's elements come one after another.",
           .options =
               {{"follow", "",
                 "Go on until the job has ended, through any further attempts.",
                 Into(follow), 'f'},
                {"rank", "R", "Only this rank's bytes, exactly as written.",
                 Into(rank, 0, INT32_MAX)},
                {"attempt", "A", "Only this attempt. Default: the latest.",
                 Into(attempt, 1, INT32_MAX)},
                {"tail", "N", "Only the last N lines of each rank.",
                 Into(tail, 0, INT32_MAX)},
                {"timestamps", "",
                 "Begin each line with the time at which it was written.",
                 Into(timestamps), 't'},
                JsonOption(json)},
           .examples = {"muster logs -f 12",
                        "muster logs 12 --rank 3 --tail 20 --timestamps"}}));
  ASSIGN_OR_RETURN(const int64_t id, invocation.JobId(arguments));
  if (json && follow)
    return absl::InvalidArgumentError(
        "--json prints one array, so it cannot follow; leave out one of them");
  v1::StreamLogsRequest request;
  request.set_id(id);
  request.set_attempt(attempt);
  request.set_follow(follow);
  if (rank) request.set_rank(*rank);
  if (tail) request.set_tail_lines(*tail);
  request.set_timestamps(timestamps);
  request.set_prefer_whole_lines(!rank);

  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  if (json) return PrintAsJson(client, request);
  if (follow) ExitWhenReaderLeaves(EXIT_SUCCESS);
  if (attempt == 0) {
    ASSIGN_OR_RETURN(const v1::Job job, client.GetJob(id));
    RETURN_IF_ERROR(CheckNotSchedule(job));
    if (job.has_elements()) {
      RETURN_IF_ERROR(PrintElementLogs(client, job, request));
      return EXIT_SUCCESS;
    }
    request.set_attempt(std::max(job.attempts_size(), 1));
    if (job.attempts_size() > 1)
      Note(absl::StrCat("This is attempt ", job.attempts_size(),
                        "; for the one before: muster logs ", id, " --attempt ",
                        job.attempts_size() - 1));
    if (job.incomplete())
      Note("A node was lost, so the end of this log may be missing.");
    if (follow) {
      RETURN_IF_ERROR(
          FollowLogs(client, job, request, /*announce=*/false).status());
      return EXIT_SUCCESS;
    }
  }
  LogPrinter printer(request);
  RETURN_IF_ERROR(client.StreamLogs(
      request,
      [&](const v1::StreamLogsResponse& chunk) { return printer.Add(chunk); }));
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
