#include "scheduler/core/node_index.h"

#include <algorithm>
#include <utility>

#include "common/base/labels.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/core/job_spec.h"
#include "scheduler/core/pool.h"
#include "scheduler/core/room.h"

namespace muster::scheduler {
namespace {

Labels LabelsOf(const NodeRecord& node) {
  Labels labels = node.standing.labels;
  labels.insert(node.machine.labels.begin(), node.machine.labels.end());
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  return labels;
}

// Takes a task's part out of what is free. The machine may have come back
// smaller than what its tasks hold.
Room TakeFromFree(Node& node, const Grant& grant) {
  Room part = {.millicpus = grant.millicpus,
               .memory_bytes = grant.memory_bytes};
  for (const Gpu& gpu : node.machine.gpus)
    part.gpus.push_back(std::ranges::count(grant.gpus, gpu.uuid, &Gpu::uuid) > 0
                            ? grant.gpu_share
                            : 0);
  node.free -= part &= node.free;
  return part;
}

void Unlist(NodeGroup& group, const Node& node, const Vacancy& vacancy) {
  group.firm_milligpus -= node.firm_milligpus;
  group.Unlist(node, vacancy);
}

}  // namespace

void NodeIndex::Recount(Node& node) {
  const Vacancy before = Vacancy::Of(node.free);
  for (NodeGroup* group : node.groups) Unlist(*group, node, before);

  node.free = node.usable;
  node.holders.clear();
  Revise(node);
  node.firm_milligpus = 0;
  for (const TaskId id : node.tasks) {
    const Running& running = state_.running.at(id.job);
    const Task& task = running.attempt().tasks[id.node_rank];
    if (!task.HoldsResources()) continue;
    node.holders.push_back({&running, TakeFromFree(node, task.grant)});
    if (!running.job->spec->preemptible)
      node.firm_milligpus += task.grant.Milligpus();
  }

  const Vacancy after = Vacancy::Of(node.free);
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
  state_.nodes.at(node.machine.name).revision = revision;
}

void NodeIndex::Reindex(Node& node) {
  LeaveGroups(node);
  node.labels = LabelsOf(node);
  node.usable = {.millicpus = node.machine.millicpus,
                 .memory_bytes = node.machine.memory_bytes};
  for (const Gpu& gpu : node.machine.gpus)
    node.usable.gpus.push_back(node.BlockOn(gpu) == nullptr ? kWholeGpu : 0);
  for (auto& [labels, group] : state_.groups) {
    if (!HasAll(node.labels, labels)) continue;
    node.groups.push_back(&group);
    group.nodes.insert(&node);
    group.milligpus += std::ssize(node.machine.gpus) * kWholeGpu;
  }
  if (state_.RentalOf(node.machine.name) == nullptr)
    state_.possible_milligpus += std::ssize(node.machine.gpus) * kWholeGpu;
  Recount(node);
}

void NodeIndex::LeaveGroups(Node& node) {
  const Vacancy vacancy = Vacancy::Of(node.free);
  if (!node.groups.empty() && state_.RentalOf(node.machine.name) == nullptr)
    state_.possible_milligpus -= std::ssize(node.machine.gpus) * kWholeGpu;
  for (NodeGroup* group : std::exchange(node.groups, {})) {
    Unlist(*group, node, vacancy);
    group->nodes.erase(&node);
    group->milligpus -= std::ssize(node.machine.gpus) * kWholeGpu;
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
