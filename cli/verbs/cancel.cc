#include "cli/render/job_text.h"
#include "cli/verbs/verbs.h"

namespace muster::cli {

absl::StatusOr<int> CancelVerb(Invocation& invocation) {
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"ID... [OPTIONS]"},
           .summary = "Cancels jobs. Their processes get SIGTERM, and SIGKILL "
                      "after the job's grace; `muster wait` waits for that. "
                      "Their outputs are kept.",
           .examples = {"muster cancel 12 13"}}));
  ASSIGN_OR_RETURN(const std::vector<int64_t> ids,
                   invocation.JobIds(arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  int exit_status = EXIT_SUCCESS;
  for (const int64_t id : ids) {
    const absl::StatusOr<v1::Job> job = client.Cancel(id, "");
    if (absl::IsNotFound(job.status())) {  // No reason to spare the others.
      Note(absl::StrCat("muster: ", job.status().message()));
      exit_status = kExitFailure;
      continue;
    }
    RETURN_IF_ERROR(job.status());
    if (job->reason_code() == v1::REASON_CANCELLED) {
      Note(absl::StrCat("Job ", id, " is ",
                        job->has_end_time() ? "cancelled." : "being stopped."));
      if (!job->spec().every().empty())
        Note("It was a schedule; a job that it has submitted goes on.");
    } else {
      Note(absl::StrCat("Job ", id, " had already come to its end, and is ",
                        StateName(job->state()), "."));
    }
  }
  return exit_status;
}

}  // namespace muster::cli
