#include "absl/time/clock.h"
#include "cli/render/job_text.h"
#include "cli/render/json.h"
#include "cli/verbs/verbs.h"

namespace muster::cli {

absl::StatusOr<int> ShowVerb(Invocation& invocation) {
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"ID [OPTIONS]"},
           .summary = "Shows a job: its state, its command, and what each "
                      "attempt was given.",
           .options = {JsonOption(json)},
           .examples = {"muster show 12", "muster show 12 --json"}}));
  ASSIGN_OR_RETURN(const int64_t id, invocation.JobId(arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const v1::Job job, client.GetJob(id));
  return Finish(json ? RenderJson(job) : RenderJob(job, absl::Now()));
}

}  // namespace muster::cli
