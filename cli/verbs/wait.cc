#include "absl/time/clock.h"
#include "cli/render/job_text.h"
#include "cli/render/json.h"
#include "cli/submit/follow.h"
#include "cli/verbs/verbs.h"
#include "common/base/clock.h"
#include "common/base/units.h"

namespace muster::cli {

absl::StatusOr<int> WaitVerb(Invocation& invocation) {
  absl::Duration timeout = absl::InfiniteDuration();
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"ID... [OPTIONS]"},
           .summary = "Waits until the jobs have ended, and exits with the "
                      "status of the first of them that did not succeed: 143 "
                      "for a cancelled one.",
           .options =
               {{"timeout", "DURATION",
                 "Give up after this long, with status 1. The jobs go on.",
                 ParsedInto(timeout, ParseDuration)},
                JsonOption(json)},
           .examples = {"muster wait 12 13 --timeout 2h",
                        "muster wait \"$(muster submit -- ./prepare.sh)\" && "
                        "muster run job.yaml"}}));
  ASSIGN_OR_RETURN(const std::vector<int64_t> ids,
                   invocation.JobIds(arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  const absl::Time deadline = SteadyNow() + timeout;

  // All are looked up first, so that a mistyped id is not found out hours
  // later.
  std::vector<v1::Job> jobs;
  for (const int64_t id : ids) {
    ASSIGN_OR_RETURN(jobs.emplace_back(), client.GetJob(id));
  }
  int first_failure = EXIT_SUCCESS;
  for (v1::Job& job : jobs) {
    if (!job.has_end_time()) {
      const absl::Status status = client
                                      .Watch(job.id(), deadline,
                                             [&](const v1::Job& latest) {
                                               job = latest;
                                               return false;
                                             })
                                      .status();
      if (absl::IsDeadlineExceeded(status)) {
        return absl::DeadlineExceededError(absl::StrCat(
            "timed out after ", RoundedDuration(timeout), ": job ", job.id(),
            " is still ", StateName(job.state()), ", and goes on"));
      }
      RETURN_IF_ERROR(status);
    }
    const int status = ReportEnding(job);
    if (first_failure == EXIT_SUCCESS) first_failure = status;
  }
  if (json) RETURN_IF_ERROR(Print(RenderJson(jobs)));
  return first_failure;
}

}  // namespace muster::cli
