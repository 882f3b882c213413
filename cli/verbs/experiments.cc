#include <vector>

#include "cli/render/comparison.h"
#include "cli/render/json.h"
#include "cli/verbs/verbs.h"

namespace muster::cli {

absl::StatusOr<int> ExperimentsVerb(Invocation& invocation) {
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[OPTIONS]"},
           .summary = "Lists the names that jobs were given with --experiment. "
                      "`muster compare --experiment NAME` shows one's jobs.",
           .options = {JsonOption(json)},
           .examples = {"muster experiments"}}));
  RETURN_IF_ERROR(invocation.AtMost(0, arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const std::vector<v1::Experiment> experiments,
                   client.ListExperiments());
  if (json) return Finish(RenderJson(experiments));
  if (experiments.empty())
    Note("There is no experiment yet; submit a job with --experiment NAME.");
  return Finish(experiments.empty() ? "" : RenderExperiments(experiments));
}

}  // namespace muster::cli
