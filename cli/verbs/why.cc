#include "cli/render/job_text.h"
#include "cli/render/json.h"
#include "cli/verbs/verbs.h"

namespace muster::cli {

absl::StatusOr<int> WhyVerb(Invocation& invocation) {
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"ID [OPTIONS]"},
           .summary =
               "Says why a job waits, or why it ended: which process "
               "failed first, its last lines, what became of each "
               "attempt, and what to do. It watches a running job's ranks for "
               "three seconds, and names one that the others wait for.",
           .options = {JsonOption(json)},
           .examples = {"muster why 12"}}));
  ASSIGN_OR_RETURN(const int64_t id, invocation.JobId(arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const v1::ExplainJobResponse explanation,
                   client.Explain(id, /*watch_ranks=*/true));
  return Finish(json ? RenderJson(explanation)
                     : RenderExplanation(explanation));
}

}  // namespace muster::cli
