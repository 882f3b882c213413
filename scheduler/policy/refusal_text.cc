#include "scheduler/policy/refusal_text.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::scheduler {

std::string DescribeDemand(const Demand& demand) {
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

  std::string text = Count(demand.gpus, "GPU");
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
  add(refusal.offline, "is", "are", "offline");
  add(refusal.draining, "is", "are", "drained");
  add(refusal.set_aside, "is", "are", "set aside");
  add(refusal.suitable, "has", "have", "room for only a part");
  return parts.empty() ? "the cluster has no nodes"
                       : absl::StrJoin(parts, ", ");
}

std::string DescribeExcess(const ClusterState& state, const Demand& demand) {
  Resources largest;
  int gpus = 0;
  for (const auto& [name, node] : state.nodes) {
    largest = std::max(largest, node.machine.Capacity());
    gpus += node.machine.Capacity().gpus;
  }
  const char* remedy = "ask for less";
  if (demand.gpus > largest.gpus && demand.gpus <= gpus && !demand.ddp &&
      demand.nodes == 0) {
    remedy = "ask for fewer GPUs, or add --ddp or --nodes to use several nodes";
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
      "the job asks for ", DescribeDemand(demand), ", but the cluster has ",
      Count(std::ssize(state.nodes), "node"), " with ", Count(gpus, "GPU"),
      " in all, and the largest node has ", Count(largest.gpus, "GPU"), ", ",
      FormatCpus(largest.millicpus), " and ", FormatSize(largest.memory_bytes),
      " of memory; ", remedy);
}

}  // namespace muster::scheduler
