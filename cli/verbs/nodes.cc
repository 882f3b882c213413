#include <cstdlib>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/render/console.h"
#include "cli/render/job_text.h"
#include "cli/render/json.h"
#include "cli/verbs/verbs.h"
#include "common/base/labels.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::cli {
namespace {

struct Order {
  std::string action;  // Empty for the list.
  std::string node;
  std::vector<int> gpus;
  Labels labels;
  std::string reason;
  bool now = false;
  bool force = false;
  std::optional<absl::Duration> life;
};

absl::Status ReadLabels(std::span<const std::string> words, Labels& labels) {
  if (words.empty())
    return absl::InvalidArgumentError(
        "say which labels, as in `muster nodes label node-1 rack=a3`; `rack=` "
        "takes one off");
  for (const std::string& word : words) {
    Labels one;
    if (word.ends_with('=')) {
      one[Printable(word.substr(0, word.size() - 1))] = "";
    } else {
      RETURN_IF_ERROR(AddLabel(word, one));
    }
    labels[one.begin()->first] = one.begin()->second;
  }
  return absl::OkStatus();
}

absl::Status ReadOperands(const Invocation& invocation,
                          const Arguments& arguments, Order& order) {
  const std::vector<std::string>& words = arguments.operands;
  if (words.empty()) return invocation.AtMost(0, arguments);
  order.action = words[0];
  if (order.action == "invite") return invocation.AtMost(1, arguments);
  const bool takes_gpus = order.action == "withhold" || order.action == "offer";
  const bool takes_labels = order.action == "label";
  if (!takes_gpus && !takes_labels && order.action != "drain" &&
      order.action != "resume" && order.action != "remove") {
    return absl::InvalidArgumentError(
        absl::StrCat("unexpected argument '", order.action,
                     "'; a node's name goes after label, drain, resume, "
                     "withhold, offer or remove"));
  }
  RETURN_IF_ERROR(
      invocation.AtMost(takes_gpus || takes_labels ? SIZE_MAX : 2, arguments));
  if (words.size() < 2)
    return absl::InvalidArgumentError(absl::StrCat(
        "say which node, as in `muster nodes ", order.action, " node-1`"));
  order.node = Printable(words[1]);
  if (takes_labels)
    return ReadLabels(std::span(words).subspan(2), order.labels);
  for (const std::string& list : std::span(words).subspan(2)) {
    for (const std::string_view word : absl::StrSplit(list, ',')) {
      const absl::StatusOr<int64_t> index = ParseInteger(word, 0, INT32_MAX);
      RETURN_IF_ERROR(At("a GPU's index", index.status()));
      order.gpus.push_back(static_cast<int>(*index));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckOptions(const Order& order) {
  if (order.life && order.action != "invite")
    return absl::InvalidArgumentError(
        "--expires goes with `muster nodes invite`");
  if (order.now && order.action != "drain")
    return absl::InvalidArgumentError("--now goes with `muster nodes drain`");
  if (order.force && order.action != "remove")
    return absl::InvalidArgumentError(
        "--force goes with `muster nodes remove`");
  if (!order.reason.empty() && order.action != "drain" &&
      order.action != "withhold")
    return absl::InvalidArgumentError(
        "--reason goes with `muster nodes drain` and `muster nodes withhold`");
  return absl::OkStatus();
}

template <typename Request>
Request RequestForGpus(const Order& order) {
  Request request;
  request.set_name(order.node);
  request.mutable_indices()->Assign(order.gpus.begin(), order.gpus.end());
  request.set_all(order.gpus.empty());
  return request;
}

absl::StatusOr<v1::Node> Change(const Client& client, const Order& order) {
  if (order.action == "drain") {
    v1::DrainNodeRequest request;
    request.set_name(order.node);
    request.set_comment(Printable(order.reason));
    request.set_evict(order.now);
    return client.DrainNode(request);
  }
  if (order.action == "resume") {
    v1::ResumeNodeRequest request;
    request.set_name(order.node);
    return client.ResumeNode(request);
  }
  if (order.action == "label") {
    v1::LabelNodeRequest request;
    request.set_name(order.node);
    request.mutable_labels()->insert(order.labels.begin(), order.labels.end());
    return client.LabelNode(request);
  }
  if (order.action == "offer")
    return client.OfferGpus(RequestForGpus<v1::OfferGpusRequest>(order));
  auto request = RequestForGpus<v1::WithholdGpusRequest>(order);
  request.set_comment(Printable(order.reason));
  return client.WithholdGpus(request);
}

}  // namespace

absl::StatusOr<int> NodesVerb(Invocation& invocation) {
  Order order;
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[OPTIONS]", "invite [--expires DURATION]",
                      "label NAME KEY=VALUE...",
                      "drain NAME [--now] [--reason TEXT]", "resume NAME",
                      "withhold NAME [GPU...] [--reason TEXT]",
                      "offer NAME [GPU...]", "remove NAME [--force]"},
           .summary =
               "Lists the cluster's nodes, what is free on each, and why any "
               "is closed. `invite` prints the line that joins machines to a "
               "team's cluster. `label` tags a node, and KEY= takes a label "
               "off. "
               "`drain` gives a node no new jobs; `resume` opens "
               "one that was drained or set aside. `withhold` keeps the GPUs "
               "with these indices, or all, from new jobs, until `offer`. "
               "`remove` forgets a node whose agent has stopped for good, and "
               "revokes its token.",
           .options = {{"now", "",
                        "Also stop the node's jobs, with their grace, and "
                        "requeue them.",
                        Into(order.now)},
                       {"reason", "TEXT", "What `nodes` and `why` tell others.",
                        Into(order.reason)},
                       {"force", "",
                        "Remove the node even if it has jobs, which are then "
                        "requeued, or on a team's cluster if it is online.",
                        Into(order.force)},
                       ExpiresOption(
                           order.life,
                           "How long the invitation is good. Default: 1d."),
                       JsonOption(json)},
           .examples = {"muster nodes",
                        "muster nodes label node-1 rack=a3 switch=s1",
                        "muster nodes drain node-2 --reason 'new driver'",
                        "muster nodes withhold node-1 0 1",
                        "muster nodes remove old-box"}}));
  RETURN_IF_ERROR(ReadOperands(invocation, arguments, order));
  RETURN_IF_ERROR(CheckOptions(order));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());

  if (order.action == "invite") {
    ASSIGN_OR_RETURN(const std::string line, client.Invite("", order.life));
    Note("Run this as root on each machine that is to join:");
    return Finish(line);
  }
  if (order.action == "remove") {
    RETURN_IF_ERROR(client.DeleteNode(order.node, order.force));
    Note(absl::StrCat("Removed ", order.node, "."));
    return EXIT_SUCCESS;
  }
  if (!order.action.empty()) {
    ASSIGN_OR_RETURN(const v1::Node node, Change(client, order));
    return Finish(json ? RenderJson(node) : RenderNodes({&node, 1}));
  }
  ASSIGN_OR_RETURN(const std::vector<v1::Node> nodes, client.ListNodes());
  if (json) return Finish(RenderJson(nodes));
  if (nodes.empty() &&
      !client.ListPools().value_or(std::vector<v1::Pool>()).empty())
    Note(
        "No node is up. The pools start them when jobs wait; see `muster "
        "pools`.");
  else if (nodes.empty())
    Note(
        "The cluster has no nodes yet; run `muster up "
        "--nodes 1`, or for a team's the line that `muster nodes invite` "
        "prints.");
  return Finish(nodes.empty() ? "" : RenderNodes(nodes));
}

}  // namespace muster::cli
