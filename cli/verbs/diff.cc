#include "cli/render/diff_text.h"
#include "cli/render/json.h"
#include "cli/verbs/verbs.h"

namespace muster::cli {

absl::StatusOr<int> DiffVerb(Invocation& invocation) {
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"A B [OPTIONS]"},
           .summary = "Shows what differs between two jobs: the command, "
                      "options, parameters, packages, data and code.",
           .options = {JsonOption(json)},
           .examples = {"muster diff 12 13", "muster diff baseline last"}}));
  RETURN_IF_ERROR(invocation.AtMost(2, arguments));
  if (arguments.operands.size() < 2)
    return absl::InvalidArgumentError(
        "name two jobs, as in `muster diff 12 13`");
  ASSIGN_OR_RETURN(const std::vector<int64_t> ids,
                   invocation.JobIds(arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const v1::DiffJobsResponse diff,
                   client.Diff(ids[0], ids[1]));
  if (json) return Finish(RenderJson(diff));
  RETURN_IF_ERROR(Print(RenderDifferences(ids[0], ids[1], diff)));
  if (diff.differences().empty())
    Note(absl::StrCat("Jobs ", ids[0], " and ", ids[1], " do not differ",
                      diff.notes().empty() ? "." : " in what was compared."));
  for (const std::string& note : diff.notes()) Note(note);
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
