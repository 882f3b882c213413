#include "scheduler/policy/refusal_text.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/job_bounds.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::scheduler {

namespace {

std::string DescribeGpus(const Demand& demand) {
  std::string text = FormatGpus(demand.Milligpus());
  if (!demand.gpu_model.empty())
    absl::StrAppend(&text, " of the model ", demand.gpu_model);
  if (demand.gpu_memory_bytes > 0)
    absl::StrAppend(&text, " of at least ",
                    FormatSize(demand.gpu_memory_bytes));
  return text;
}

// Empty if some node has the labels and the kind of GPU.
std::string DescribeMismatch(const NodeGroup& group, const Demand& demand) {
  std::set<std::string> kinds;
  Lack nearest = Lack::kLabels;
  for (const Node* node : group.nodes) {
    const Lack lack = Filter(demand, demand.gpus, *node, node->usable);
    if (lack == Lack::kNothing || lack > Lack::kGpuKind) return "";
    nearest = std::max(nearest, lack);
    if (lack != Lack::kGpuKind) continue;
    for (const Gpu& gpu : node->info.gpus)
      kinds.insert(
          gpu.memory_bytes > 0
              ? absl::StrCat(gpu.model, " (", FormatSize(gpu.memory_bytes), ")")
              : gpu.model);
  }
  if (nearest == Lack::kName)
    return "no node that those names allow; `muster nodes` lists them";
  if (nearest == Lack::kRuntime &&
      (demand.runtimes.contains(kTrainerRuntime) ||
       demand.runtimes.contains(kGpuTrainerRuntime)))
    return "no node with Muster's trainer for that; build it there with "
           "`muster-build-trainer`, and then restart the agent with `muster "
           "service restart`, or with `muster down` and `muster up`";
  if (nearest == Lack::kRuntime)
    return "no node with that; install it on one, where its agent's PATH "
           "leads, and restart the agent";
  if (nearest == Lack::kAccount)
    return absl::StrCat("no node with its owner's Unix account, ",
                        demand.account, "; an admin can make it there");
  if (nearest == Lack::kLabels)
    return "no node with those labels; `muster nodes` shows each node's";
  if (kinds.empty()) return "";
  return absl::StrCat("only ",
                      ListSome(std::vector(kinds.begin(), kinds.end()), 8),
                      "; change --gpu-model or --gpu-memory");
}

std::string DescribeResources(const Demand& demand) {
  std::vector<std::string> on_each;
  if (demand.millicpus > 0 || demand.gpus == 0) {
    on_each.push_back(FormatCpus(demand.millicpus > 0
                                     ? demand.millicpus
                                     : int64_t{1000} * demand.ProcessesFor(0)));
  }
  if (demand.memory_bytes > 0)
    on_each.push_back(FormatSize(demand.memory_bytes) + " of memory");
  const std::string rest = absl::StrJoin(on_each, " and ");
  if (demand.gpus == 0)
    return demand.nodes > 1
               ? absl::StrCat(rest, " on each of ", demand.nodes, " nodes")
               : rest;

  std::string text = DescribeGpus(demand);
  const bool one_node =
      demand.nodes == 1 ||
      (demand.nodes == 0 && (!demand.ddp || demand.gpus == 1));
  if (demand.nodes > 1)
    absl::StrAppend(&text, " over ", demand.nodes, " nodes");
  if (one_node && demand.gpus > 1) text += " on one node";
  return rest.empty() ? text
                      : absl::StrCat(text, ", with ", rest,
                                     one_node ? "" : " on each node");
}

}  // namespace

std::string DescribeDemand(const Demand& demand) {
  std::string text = DescribeResources(demand);
  const auto add = [&](const char* before, const std::set<std::string>& names) {
    if (!names.empty())
      absl::StrAppend(&text, before,
                      ListSome(std::vector(names.begin(), names.end()), 8));
  };
  if (demand.exclusive) text += ", with no other job beside it";
  if (!demand.node_labels.empty())
    text += ", where " + FormatLabels(demand.node_labels);
  add(", only on ", demand.only_nodes);
  add(", not on ", demand.avoid_nodes);
  add(", with ", demand.runtimes);
  return text;
}

std::string DescribeRefusal(const Refusal& refusal) {
  std::vector<std::string> parts;
  const auto add = [&](int nodes, const char* singular, const char* plural,
                       const char* rest) {
    if (nodes == 0) return;
    parts.push_back(
        absl::StrCat(parts.empty() ? Count(nodes, "node") : absl::StrCat(nodes),
                     " ", nodes == 1 ? singular : plural, " ", rest));
  };
  add(refusal.lack_gpus, "lacks", "lack", "free GPUs");
  add(refusal.lack_cpus, "lacks", "lack", "free CPUs");
  add(refusal.lack_memory, "lacks", "lack", "free memory");
  add(refusal.lack_disk, "lacks", "lack", "the disk space for its inputs");
  add(refusal.lack_gpu_kind, "has", "have", "no such GPU");
  add(refusal.lack_labels, "lacks", "lack", "the labels");
  add(refusal.not_named, "is", "are", "ruled out by name");
  add(refusal.lack_runtime, "lacks", "lack", "the runtime");
  add(refusal.lack_account, "lacks", "lack", "its owner's Unix account");
  add(refusal.reserved, "is", "are", "kept for others");
  add(refusal.other_queues, "is", "are", "outside its queue");
  add(refusal.offline, "is", "are", "offline");
  add(refusal.draining, "is", "are", "drained");
  add(refusal.set_aside, "is", "are", "set aside");
  add(refusal.suitable, "has", "have", "room for only a part");
  return parts.empty() ? "the cluster has no nodes"
                       : absl::StrJoin(parts, ", ");
}

std::string DescribeExcess(const Queue& queue, const Demand& demand) {
  const NodeGroup& group = *queue.group;
  const std::string asks = absl::StrCat(
      "the job asks for ", DescribeDemand(demand), ", but ",
      queue.node_labels.empty() ? "the cluster" : "the queue " + queue.name,
      " has ");
  if (const std::string mismatch = DescribeMismatch(group, demand);
      !mismatch.empty())
    return asks + mismatch;

  const NodeInfo& largest =
      (*std::ranges::max_element(group.nodes, {}, [](const Node* node) {
        return std::tuple(node->info.gpus.size(), node->info.millicpus,
                          node->info.memory_bytes);
      }))->info;
  const int64_t gpus = group.milligpus / kWholeGpu;
  const char* remedy = "ask for less";
  if (demand.gpus > std::ssize(largest.gpus) && demand.gpus <= gpus &&
      !demand.ddp && demand.nodes == 0) {
    remedy =
        "ask for fewer GPUs, or run a job on several nodes with --ddp or "
        "--nodes";
  } else if (demand.gpus > 0 && gpus == 0) {
    remedy =
        "leave out --gpus, or try things out with `muster up --fake-gpus 2`";
  } else if (demand.gpus == 0 && demand.millicpus == 0 &&
             demand.procs_per_node > 1) {
    remedy =
        "each process counts as one CPU, so ask for fewer, or say how many "
        "CPUs they share with --cpus";
  }
  return absl::StrCat(
      asks, Count(std::ssize(group.nodes), "node"), " with ",
      Count(gpus, "GPU"), " in all, and the largest node has ",
      Count(std::ssize(largest.gpus), "GPU"),
      // A trace's nodes have GPUs alone.
      largest.memory_bytes == 0
          ? ""
          : absl::StrCat(", ", FormatCpus(largest.millicpus), " and ",
                         FormatSize(largest.memory_bytes), " of memory"),
      "; ", remedy, OrAllowOtherNodes(demand));
}

std::string_view OrAllowOtherNodes(const Demand& demand) {
  if (!demand.only_nodes.empty())
    return ", or name other nodes with --only-node";
  return demand.avoid_nodes.empty() ? "" : ", or avoid fewer nodes";
}

std::string DescribeLimit(const Limit& limit, const WaitingJob& waiting_job,
                          JobId array) {
  const std::string& queue = waiting_job.queue->name;
  const std::string used = FormatGpus(limit.Used());
  const int64_t gpus = limit.cap / kWholeGpu;
  const auto holds = [&](const std::string& who) {
    return limit.need > limit.cap
               ? absl::StrCat("it asks for ", FormatGpus(limit.need), ", and ",
                              who)
               : absl::StrCat(who, " holds ", used, ", and");
  };
  switch (limit.kind) {
    case Limit::Kind::kArrayJobs:
      return absl::StrCat("array ", Number(array), " runs at most ",
                          Count(limit.cap, "element"), " at a time");
    case Limit::Kind::kUserJobs:
      return absl::StrCat(waiting_job.user->name, " may run ",
                          Count(limit.cap, "job"), " at a time");
    case Limit::Kind::kUserGpus:
      return absl::StrCat(holds(waiting_job.user->name), " may hold ", gpus);
    case Limit::Kind::kCeiling:
      return absl::StrCat(holds("the queue " + queue), " has a ceiling of ",
                          gpus);
    default:
      break;
  }
  const std::string share =
      waiting_job.queue->gpus
          ? absl::StrCat("the queue ", queue, " is guaranteed ",
                         FormatGpus(limit.cap))
          : absl::StrCat("the other queues' guarantees leave ",
                         FormatGpus(limit.cap));
  return absl::StrCat(
      share, limit.Used() > 0 ? absl::StrCat(", with ", used, " in use") : "",
      ", and only --preemptible jobs may borrow more");
}

}  // namespace muster::scheduler
