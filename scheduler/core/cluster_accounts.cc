// Cluster's books: what each queue, user and node has, and what is in use.

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "scheduler/core/cluster.h"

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
Room TakePart(Node& node, const Grant& grant) {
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

void Cluster::SetQueue(QueueRecord record) {
  changed_queues_.insert(record.name);
  QueueRecord& queue = state_.queues[record.name];
  queue = std::move(record);
  RebuildGroups();
}

absl::Status Cluster::RemoveQueue(std::string_view name) {
  const auto queue = state_.queues.find(name);
  if (queue == state_.queues.end())
    return absl::NotFoundError(absl::StrCat("there is no queue '",
                                            Printable(name),
                                            "'; `muster queues` lists them"));
  if (name == kDefaultQueue)
    return absl::FailedPreconditionError(
        "the default queue stays; to keep GPU jobs out of it: muster queues "
        "set default --max-gpus 0");
  for (const auto& [id, job] : state_.jobs) {
    if (job.spec->queue == name && !job.end_time)
      return absl::FailedPreconditionError(
          absl::StrCat("job ", Number(id), " is in the queue ", name,
                       "; wait for its jobs, or cancel them"));
  }
  changed_queues_.insert(queue->first);
  state_.queues.erase(queue);
  RebuildGroups();
  return absl::OkStatus();
}

void Cluster::SetLimits(const std::string& user, UserLimits limits) {
  UserNamed(user).limits = limits;
  changed_users_.insert(user);
  CallForPass();
}

absl::Status Cluster::ApplyQueueAndLimits(JobSpec& spec,
                                          const User& owner) const {
  const auto found = state_.queues.find(spec.queue);
  if (found == state_.queues.end()) {
    std::vector<std::string> names;
    names.reserve(state_.queues.size());
    for (const auto& [name, queue] : state_.queues) names.push_back(name);
    return absl::InvalidArgumentError(
        absl::StrCat("queue: there is no queue '", Printable(spec.queue),
                     "'; the cluster has ", ListSome(names, 10)));
  }
  const Queue& queue = found->second;
  spec.time_limit_is_default = spec.time_limit == absl::ZeroDuration();
  const absl::Duration longest = queue.max_time_limit > absl::ZeroDuration()
                                     ? queue.max_time_limit
                                     : kLongestTimeLimit;
  for (const absl::Duration limit :
       {queue.default_time_limit, spec.interactive
                                      ? std::min(kInteractiveTimeLimit, longest)
                                      : queue.max_time_limit}) {
    if (spec.time_limit == absl::ZeroDuration()) spec.time_limit = limit;
  }
  if (queue.max_time_limit > absl::ZeroDuration() &&
      spec.time_limit > queue.max_time_limit)
    return absl::OutOfRangeError(absl::StrCat(
        "time_limit: ", TypedDuration(spec.time_limit), " is more than the ",
        TypedDuration(queue.max_time_limit), " that the queue ", queue.name,
        " allows; ask for less, or choose another --queue"));
  if (const std::optional<int> cap = owner.limits.max_priority;
      cap && spec.priority > *cap)
    return absl::OutOfRangeError(
        absl::StrCat("priority: ", spec.priority, " is above the cap of ", *cap,
                     " that an admin has set for ", owner.name,
                     "; give --priority ", *cap, " or less"));
  return absl::OkStatus();
}

User& Cluster::UserNamed(const std::string& name) {
  const auto [user, is_new] = state_.users.try_emplace(name);
  if (is_new)
    user->second = {
        {.name = name, .use_time = state_.now.wall}, {}, state_.now.steady};
  return user->second;
}

void Cluster::BeginRunning(const Job& job, absl::Duration since) {
  Running& running =
      state_.running[job.id] = {.job = &job,
                                .queue = &state_.queues.at(job.spec->queue),
                                .user = &UserNamed(job.owner),
                                .since = since,
                                .served_before = job.TimeServed()};
  int64_t milligpus = 0;
  for (const Task& task : running.attempt().tasks) {
    if (!task.HoldsResources()) continue;
    running.nodes.push_back(&state_.nodes.at(task.grant.node));
    milligpus += task.grant.Milligpus();
  }
  if (running.attempt().goal == Goal::kStop) state_.stopping.insert(job.id);
  Charge(running, milligpus, 1);
}

void Cluster::Charge(Running& running, int64_t milligpus, int jobs) {
  const Job& job = *running.job;
  User& user = *running.user;
  if (milligpus != 0) {
    user.recent_use = user.RecentUse(state_.now.steady);
    user.use_since = state_.now.steady;
    user.use_time = state_.now.wall;
    changed_users_.insert(user.name);
  }
  running.milligpus += milligpus;
  user.use.Add(*job.spec, milligpus, jobs);
  running.queue->use.Add(*job.spec, milligpus, jobs);
  if (!running.queue->gpus) state_.common_use.Add(*job.spec, milligpus, jobs);
  if (job.element)
    state_.array_use[job.element->array].Add(*job.spec, milligpus, jobs);
  CallForPass();
}

void Cluster::Recount(Node& node) {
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
    node.holders.push_back({&running, TakePart(node, task.grant)});
    if (!running.job->spec->preemptible)
      node.firm_milligpus += task.grant.Milligpus();
  }

  const Vacancy after = Vacancy::Of(node.free);
  for (NodeGroup* group : node.groups) {
    group->firm_milligpus += node.firm_milligpus;
    if (node.TakesWork()) group->open[after].insert(&node);
  }
  CallForPass();
}

void Cluster::Revise(const Node& node) {
  const uint64_t revision = state_.LastRevision() + 1;
  state_.nodes_by_revision.erase(node.revision);
  state_.nodes_by_revision[revision] = &node;
  state_.nodes.at(node.machine.name).revision = revision;
}

void Cluster::Reindex(Node& node) {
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
  if (RentalOf(node.machine.name).second == nullptr)
    state_.possible_milligpus += std::ssize(node.machine.gpus) * kWholeGpu;
  Recount(node);
}

void Cluster::LeaveGroups(Node& node) {
  const Vacancy vacancy = Vacancy::Of(node.free);
  if (!node.groups.empty() && RentalOf(node.machine.name).second == nullptr)
    state_.possible_milligpus -= std::ssize(node.machine.gpus) * kWholeGpu;
  for (NodeGroup* group : std::exchange(node.groups, {})) {
    Unlist(*group, node, vacancy);
    group->nodes.erase(&node);
    group->milligpus -= std::ssize(node.machine.gpus) * kWholeGpu;
  }
  node.firm_milligpus = 0;
  ++state_.nodes_version;
  CallForPass();
}

void Cluster::RebuildGroups() {
  for (auto& [name, node] : state_.nodes) LeaveGroups(node);
  state_.groups.clear();
  state_.groups[{}];
  state_.common_use = {};
  state_.guaranteed_milligpus = 0;
  for (auto& [name, queue] : state_.queues) {
    queue.group = &state_.groups[queue.node_labels];
    state_.guaranteed_milligpus += int64_t{queue.gpus.value_or(0)} * kWholeGpu;
    if (queue.gpus) continue;
    state_.common_use.milligpus += queue.use.milligpus;
    state_.common_use.firm_milligpus += queue.use.firm_milligpus;
    state_.common_use.jobs += queue.use.jobs;
  }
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
  CallForPass();
}

}  // namespace muster::scheduler
