#include "cli/render/job_text.h"
#include "cli/render/json.h"
#include "cli/verbs/verbs.h"

namespace muster::cli {

absl::StatusOr<int> NodesVerb(Invocation& invocation) {
  bool json = false;
  bool force = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[OPTIONS]", "remove NAME [--force]"},
           .summary =
               "Lists the cluster's nodes and what is free on each. `remove` "
               "forgets a node whose agent has stopped for good.",
           .options = {{"force", "",
                        "Remove the node even if it has jobs, which then fail "
                        "as lost.",
                        Into(force)},
                       JsonOption(json)},
           .examples = {"muster nodes", "muster nodes remove old-box"}}));
  const bool removes =
      !arguments.operands.empty() && arguments.operands[0] == "remove";
  RETURN_IF_ERROR(invocation.AtMost(removes ? 2 : 0, arguments));
  if (removes && arguments.operands.size() < 2)
    return absl::InvalidArgumentError(
        "say which node, as in `muster nodes remove old-box`");

  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  if (removes) {
    RETURN_IF_ERROR(client.DeleteNode(Printable(arguments.operands[1]), force));
    Note(absl::StrCat("Removed ", arguments.operands[1], "."));
    return EXIT_SUCCESS;
  }
  ASSIGN_OR_RETURN(const std::vector<v1::Node> nodes, client.ListNodes());
  if (json) return Finish(RenderJson(nodes));
  if (nodes.empty())
    Note(
        "The cluster has no nodes yet; start an agent, or run `muster up "
        "--nodes 1`.");
  return Finish(nodes.empty() ? "" : RenderNodes(nodes));
}

}  // namespace muster::cli
