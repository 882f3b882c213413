#include "cli/render/json.h"
#include "cli/render/stack_text.h"
#include "cli/verbs/verbs.h"
#include "common/base/status.h"

namespace muster::cli {

absl::StatusOr<int> StacksVerb(Invocation& invocation) {
  bool all = false;
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"ID [OPTIONS]"},
           .summary = "Shows the stack of each rank of a running job, with "
                      "equal ones grouped, and lets the job run on. For a job "
                      "that has ended, it shows those that were taken at its "
                      "last stall or limit.",
           .options = {{"all", "",
                        "Also the ranks' other threads and processes.",
                        Into(all)},
                       JsonOption(json)},
           .examples = {"muster stacks 12"}}));
  ASSIGN_OR_RETURN(const int64_t id, invocation.JobId(arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const v1::GetStacksResponse stacks, client.GetStacks(id));
  return Finish(json ? RenderJson(stacks) : RenderStacks(id, stacks, all));
}

}  // namespace muster::cli
