#include "scheduler/core/cluster.h"

#include <algorithm>
#include <utility>

#include "scheduler/core/verdict.h"

namespace muster::scheduler {

Cluster::Cluster(SavedState saved, std::unique_ptr<Policy> policy,
                 Timeouts timeouts, Instant now)
    : policy_(std::move(policy)),
      timeouts_(timeouts),
      now_(now),
      last_job_id_(saved.last_job_id) {
  for (const NodeRecord& record : saved.nodes) {
    const std::string& name = record.machine.name;
    state_.nodes[name] = {record};
    if (!record.standing.lost)
      silences_.Set(name, now_.steady + timeouts_.node);
    if (record.standing.on_probation)
      probations_.Set(name, now_.steady + timeouts_.probation);
  }
  for (Job& saved_job : saved.live_jobs) {
    const JobId id = saved_job.id;
    const Job& job = state_.jobs[id] = std::move(saved_job);
    const Attempt* attempt = job.LiveAttempt();
    if (attempt == nullptr) {
      const absl::Duration paused =
          job.attempts.empty() ? absl::ZeroDuration()
                               : now_.wall - *job.attempts.back().end_time;
      Enqueue(job, BackoffOf(job) - std::max(paused, absl::ZeroDuration()));
      continue;
    }
    for (int rank = 0; rank < std::ssize(attempt->tasks); ++rank) {
      const Task& task = attempt->tasks[rank];
      if (!task.IsFinished())
        state_.nodes.at(task.grant.node)
            .tasks.insert({id, attempt->number, rank});
    }
  }
  for (auto& [name, node] : state_.nodes) Recount(node);
}

Changes Cluster::Settle() {
  ExpireNodeTimers();
  while (const std::optional<JobId> id = backoffs_.TakeExpired(now_.steady))
    Enqueue(state_.jobs.at(*id));
  policy_->Schedule(state_, [&](JobId id, std::vector<Grant> grants) {
    Start(id, std::move(grants));
  });

  Changes changes;
  for (const auto& [name, tasks] : std::exchange(changed_tasks_, {})) {
    const auto node = state_.nodes.find(name);
    // An offline node gets all of its orders when it returns.
    if (node != state_.nodes.end() && node->second.IsOnline())
      changes.orders.push_back(OrdersFor(node->second, tasks));
  }
  for (const std::string& name : std::exchange(changed_nodes_, {})) {
    if (const auto node = state_.nodes.find(name); node != state_.nodes.end()) {
      changes.nodes.push_back({node->second.machine, node->second.standing});
    } else {
      changes.forgotten_nodes.push_back(name);
    }
  }
  for (const JobId id : std::exchange(changed_jobs_, {})) {
    if (changes.jobs.emplace_back(state_.jobs.at(id)).end_time)
      state_.jobs.erase(id);
  }
  return changes;
}

absl::Duration Cluster::NextDeadline() const {
  return std::min({backoffs_.Next(), silences_.Next(), probations_.Next()});
}

std::optional<absl::Duration> Cluster::BackoffLeft(JobId id) const {
  const std::optional<absl::Duration> due = backoffs_.Due(id);
  return due ? std::optional(*due - now_.steady) : std::nullopt;
}

std::optional<absl::Duration> Cluster::PatienceLeft(
    const std::string& node) const {
  const std::optional<absl::Duration> due = silences_.Due(node);
  return due ? std::optional(*due - now_.steady) : std::nullopt;
}

void Cluster::Recount(Node& node) {
  state_.by_free.erase({node.free, node.machine.name});
  node.free = node.usable = node.machine.Capacity();
  node.free_gpus = node.machine.gpus;
  for (const TaskId id : node.tasks) {
    const Task& task = TaskOf(id);
    if (!task.HoldsResources()) continue;
    // A machine may have come back smaller than what its tasks hold.
    node.free.millicpus -= std::min(node.free.millicpus, task.grant.millicpus);
    node.free.memory_bytes -=
        std::min(node.free.memory_bytes, task.grant.memory_bytes);
    for (const Gpu& held : task.grant.gpus)
      std::erase_if(node.free_gpus,
                    [&](const Gpu& gpu) { return gpu.uuid == held.uuid; });
  }
  const auto blocked = std::ranges::stable_partition(
      node.free_gpus,
      [&](const Gpu& gpu) { return node.BlockOn(gpu) == nullptr; });
  node.blocked_gpus.assign(blocked.begin(), blocked.end());
  node.free_gpus.erase(blocked.begin(), blocked.end());
  node.usable.gpus -= static_cast<int>(node.blocked_gpus.size());
  node.free.gpus = static_cast<int>(node.free_gpus.size());
  if (node.TakesWork()) state_.by_free.emplace(node.free, node.machine.name);
  ++state_.capacity_version;
}

const Task& Cluster::TaskOf(TaskId id) const {
  return state_.jobs.at(id.job).attempts[id.attempt - 1].tasks[id.node_rank];
}

Orders Cluster::OrdersFor(Node& node, const std::set<TaskId>& changed) {
  Orders orders = {.session = *node.session,
                   .revision = ++node.orders_sent,
                   .complete = node.orders_sent == 1};
  for (const TaskId id : orders.complete ? node.tasks : changed) {
    if (!node.tasks.contains(id)) {
      orders.released.push_back(id);
      continue;
    }
    const Job& job = state_.jobs.at(id.job);
    const Attempt& attempt = *job.LiveAttempt();
    orders.assignments.push_back(
        {.id = id,
         .goal = attempt.goal,
         .spec = job.spec,
         .submit_time = job.submit_time,
         .grant = TaskOf(id).grant,
         .num_nodes = static_cast<int>(attempt.tasks.size()),
         .world_size = attempt.WorldSize(),
         .first_rank = TaskOf(id).first_rank,
         .master_address = attempt.master_address,
         .master_port = attempt.master_port,
         .resume_from = attempt.resumed_from});
  }
  return orders;
}

}  // namespace muster::scheduler
