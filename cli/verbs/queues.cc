#include "cli/render/json.h"
#include "cli/render/sharing_text.h"
#include "cli/verbs/setting_options.h"
#include "cli/verbs/verbs.h"
#include "common/base/job_bounds.h"
#include "common/base/labels.h"

namespace muster::cli {
namespace {

// Guarantees may be set before the nodes come, so this is no error.
void WarnOfEmptyPromises(const std::vector<v1::Queue>& queues) {
  int64_t promised = 0;
  int cluster_gpus = 0;
  for (const v1::Queue& queue : queues) {
    promised += queue.gpus();
    cluster_gpus = std::max(cluster_gpus, queue.node_gpus());
    if (queue.node_labels().empty()) continue;
    if (queue.nodes() == 0) {
      Note(absl::StrCat("No node has the labels of the queue ", queue.name(),
                        "; `muster nodes label` sets them."));
    } else if (queue.gpus() > queue.node_gpus()) {
      Note(absl::StrCat("The queue ", queue.name(), " is guaranteed ",
                        Count(queue.gpus(), "GPU"), ", and its nodes have ",
                        queue.node_gpus(), "."));
    }
  }
  if (promised > cluster_gpus)
    Note(absl::StrCat("The guarantees add up to ", Count(promised, "GPU"),
                      ", and the cluster has ", cluster_gpus,
                      ", so they cannot all be kept at once."));
}

}  // namespace

absl::StatusOr<int> QueuesVerb(Invocation& invocation) {
  v1::SetQueueRequest request;
  Labels labels;
  bool json = false;
  const SettingOptions settings(*request.mutable_queue(),
                                *request.mutable_update_mask());
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[OPTIONS]", "set NAME [OPTIONS]", "remove NAME"},
           .summary =
               "Lists the queues, with their guarantees, use and demand. `set` "
               "makes or changes one; the value `none` takes a setting away. "
               "No running job is stopped for a lower limit.",
           .options =
               {settings.Number(
                    "gpus",
                    "The guarantee. Only preemptible jobs go past it, on idle "
                    "GPUs. Queues without one share what the others' leave.",
                    kMaxGpus),
                settings.Number("max-gpus", "The ceiling, with borrowing.",
                                kMaxGpus),
                settings.Other({"node-label", "KEY=VALUE",
                                "Run its jobs only on nodes with this label; "
                                "repeat it for more.",
                                [&](std::string_view text) {
                                  return AddLabel(text, labels);
                                }},
                               "node_labels"),
                settings.Duration("default-time-limit",
                                  "For jobs that name none."),
                settings.Duration("max-time-limit",
                                  "The longest that a job may ask for."),
                JsonOption(json)},
           .examples = {"muster queues",
                        "muster queues set vision --gpus 8 --max-gpus 16",
                        "muster queues set debug --node-label room=lab "
                        "--max-time-limit 30m",
                        "muster queues set vision --max-gpus none"}}));
  ASSIGN_OR_RETURN(const auto order,
                   invocation.ActionAndName(arguments, {"set", "remove"}));
  const auto& [action, name] = order;
  if (action != "set" && !request.update_mask().paths().empty())
    return absl::InvalidArgumentError(
        "settings go with `muster queues set NAME`");
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  if (action == "remove") {
    RETURN_IF_ERROR(client.DeleteQueue(name));
    Note(absl::StrCat("Removed the queue ", name, "."));
    ASSIGN_OR_RETURN(const std::vector<v1::User> users, client.ListUsers());
    for (const v1::User& user : users) {
      if (!user.account().empty() && !user.admin() && user.queues().empty())
        Note(absl::StrCat(
            user.name(),
            " has no queue to submit to; give one with `muster users set ",
            user.name(), " --queues NAME`."));
    }
    return EXIT_SUCCESS;
  }
  std::optional<v1::Queue> changed;
  if (action == "set") {
    request.mutable_queue()->set_name(name);
    request.mutable_queue()->mutable_node_labels()->insert(labels.begin(),
                                                           labels.end());
    ASSIGN_OR_RETURN(changed, client.SetQueue(request));
  }
  // A guarantee changes what the others have, so all are shown.
  ASSIGN_OR_RETURN(const std::vector<v1::Queue> queues, client.ListQueues());
  WarnOfEmptyPromises(queues);
  if (!json) return Finish(RenderQueues(queues));
  return Finish(changed ? RenderJson(*changed) : RenderJson(queues));
}

}  // namespace muster::cli
