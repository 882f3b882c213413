#include "scheduler/core/node_index.h"

#include <algorithm>
#include <utility>

#include "common/base/labels.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/core/job_spec.h"
#include "scheduler/core/pool.h"
#include "scheduler/core/resources.h"

namespace muster::scheduler {
namespace {

Labels LabelsOf(const NodeRecord& node) {
  Labels labels = node.conditions.labels;
  labels.insert(node.info.labels.begin(), node.info.labels.end());
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  return labels;
}

Resources ResourcesOf(const TaskAllocation& allocation, const Node& node) {
  Resources part = {.millicpus = allocation.millicpus,
                    .memory_bytes = allocation.memory_bytes};
  for (const Gpu& gpu : node.info.gpus)
    part.gpus.push_back(
        std::ranges::count(allocation.gpus, gpu.uuid, &Gpu::uuid) > 0
            ? allocation.gpu_share
            : 0);
  return part;
}

// Takes a task's part out of what is free. The machine may have come back
// smaller than what its tasks hold.
void TakeFromFree(Node& node, const Portion& portion, Resources part) {
  node.free -= part &= node.free;
  node.running_tasks.push_back({portion, std::move(part)});
}

void Unlist(NodeGroup& group, const Node& node, const FreeCapacity& capacity) {
  group.firm_milligpus -= node.firm_milligpus;
  group.Unlist(node, capacity);
}

}  // namespace

Resources BaseOf(const Job& job, int node_rank, const Node& node) {
  const TaskAllocation& whole = job.attempts.back().tasks[node_rank].allocation;
  const int extra_gpus = job.ExtraGpus(node_rank);
  if (extra_gpus == 0) return ResourcesOf(whole, node);
  TaskAllocation base = whole;
  base.gpus.resize(whole.gpus.size() - extra_gpus);
  const int64_t kept = std::ssize(base.gpus);
  // What the job asks for on each node does not grow with its GPUs.
  const Demand& demand = job.spec->demand;
  if (kept == 0 || (demand.millicpus == 0 && !demand.exclusive))
    base.millicpus = whole.millicpus * kept / std::ssize(whole.gpus);
  if (kept == 0 || demand.memory_bytes == 0)
    base.memory_bytes = whole.memory_bytes * kept / std::ssize(whole.gpus);
  return ResourcesOf(base, node);
}

void NodeIndex::Recount(Node& node) {
  const FreeCapacity before = FreeCapacity::Of(node.free);
  for (NodeGroup* group : node.groups) Unlist(*group, node, before);

  node.free = node.usable;
  node.running_tasks.clear();
  Revise(node);
  node.firm_milligpus = 0;
  for (const TaskId id : node.tasks) {
    const Running& running = state_.running.at(id.job);
    const Task& task = running.attempt().tasks[id.node_rank];
    if (!task.HoldsResources()) continue;
    const Job& job = *running.job;
    const int extra_gpus = job.ExtraGpus(id.node_rank);
    const Resources base = BaseOf(job, id.node_rank, node);
    if (!job.spec->preemptible)
      node.firm_milligpus +=
          task.allocation.Milligpus() - (int64_t{extra_gpus} * kWholeGpu);
    if (extra_gpus == 0 || base.Milligpus() > 0)
      TakeFromFree(node, {&running}, base);
    if (extra_gpus > 0)
      TakeFromFree(node, {&running, /*is_extra=*/true},
                   ResourcesOf(task.allocation, node) -= base);
  }

  const FreeCapacity after = FreeCapacity::Of(node.free);
  for (NodeGroup* group : node.groups) {
    group->firm_milligpus += node.firm_milligpus;
    if (node.TakesWork()) group->open[after].insert(&node);
  }
  passes_.Request();
}

void NodeIndex::Revise(const Node& node) {
  const uint64_t revision = state_.LastRevision() + 1;
  state_.nodes_by_revision.erase(node.revision);
  state_.nodes_by_revision[revision] = &node;
  state_.nodes.at(node.info.name).revision = revision;
}

void NodeIndex::Reindex(Node& node) {
  LeaveGroups(node);
  node.labels = LabelsOf(node);
  node.usable = {.millicpus = node.info.millicpus,
                 .memory_bytes = node.info.memory_bytes};
  for (const Gpu& gpu : node.info.gpus)
    node.usable.gpus.push_back(node.BlockOn(gpu) == nullptr ? kWholeGpu : 0);
  for (auto& [labels, group] : state_.groups) {
    if (!HasAll(node.labels, labels)) continue;
    node.groups.push_back(&group);
    group.nodes.insert(&node);
    group.milligpus += std::ssize(node.info.gpus) * kWholeGpu;
  }
  if (state_.MachineOf(node.info.name) == nullptr)
    state_.possible_milligpus += std::ssize(node.info.gpus) * kWholeGpu;
  Recount(node);
}

void NodeIndex::LeaveGroups(Node& node) {
  const FreeCapacity capacity = FreeCapacity::Of(node.free);
  if (!node.groups.empty() && state_.MachineOf(node.info.name) == nullptr)
    state_.possible_milligpus -= std::ssize(node.info.gpus) * kWholeGpu;
  for (NodeGroup* group : std::exchange(node.groups, {})) {
    Unlist(*group, node, capacity);
    group->nodes.erase(&node);
    group->milligpus -= std::ssize(node.info.gpus) * kWholeGpu;
  }
  node.firm_milligpus = 0;
  ++state_.nodes_version;
  passes_.Request();
}

void NodeIndex::RebuildGroups() {
  for (auto& [name, node] : state_.nodes) LeaveGroups(node);
  state_.groups.clear();
  state_.groups[{}];
  for (auto& [name, queue] : state_.queues)
    queue.group = &state_.groups[queue.node_labels];
  state_.possible_milligpus = 0;
  for (auto& [name, pool] : state_.pools) {
    for (Slot& slot : pool.slots) {
      state_.possible_milligpus += slot.usable.Milligpus();
      slot.groups.clear();
      for (auto& [labels, group] : state_.groups) {
        if (!HasAll(slot.labels, labels)) continue;
        slot.groups.push_back(&group);
        group.slots.push_back(&slot);
      }
    }
  }
  for (auto& [name, node] : state_.nodes) Reindex(node);
  ++state_.nodes_version;
  passes_.Request();
}

}  // namespace muster::scheduler
