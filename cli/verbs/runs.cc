#include "absl/strings/str_cat.h"
#include "cli/render/console.h"
#include "cli/render/json.h"
#include "cli/render/run_text.h"
#include "cli/verbs/invocation.h"
#include "cli/verbs/verbs.h"
#include "common/base/status.h"
#include "common/options/command_line.h"

namespace muster::cli {

absl::StatusOr<int> RunsVerb(Invocation& invocation) {
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"ID [OPTIONS]"},
           .summary =
               "Lists the runs that a job's script has started through "
               "MLflow, each with its own parameters, metrics and folder. "
               "`muster metrics` and `muster get` take one with --run.",
           .options = {JsonOption(json)},
           .examples = {"muster runs 12", "muster runs 12 --json"}}));
  ASSIGN_OR_RETURN(const int64_t id, invocation.JobId(arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const std::vector<v1::Run> runs, client.ListRuns(id));
  if (json) return Finish(RenderJson(runs));
  if (runs.empty())
    Note(absl::StrCat("Job ", id, " has started no MLflow run."));
  return Finish(RenderRuns(runs));
}

}  // namespace muster::cli
