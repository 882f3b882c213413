#include "scheduler/core/cluster.h"

#include <algorithm>
#include <utility>

#include "scheduler/core/verdict.h"

namespace muster::scheduler {

Cluster::Cluster(SavedState saved, std::unique_ptr<Policy> policy,
                 Timeouts timeouts, Instant now)
    : policy_(std::move(policy)),
      timeouts_(timeouts),
      last_job_id_(saved.last_job_id) {
  state_.now = now;
  state_.queues[kDefaultQueue].name = kDefaultQueue;
  for (const QueueRecord& record : saved.queues)
    state_.queues[record.name] = {record};
  for (const UserRecord& record : saved.users) {
    User& user = state_.users[record.name] = {record};
    user.use_since = now.steady - now.Since(record.use_time);
  }
  for (const NodeRecord& record : saved.nodes) {
    const std::string& name = record.machine.name;
    (state_.nodes[name] = {record}).idle_since = now.steady;
    if (!record.standing.lost)
      silences_.Set(name, state_.now.steady + timeouts_.node);
    if (record.standing.on_probation)
      probations_.Set(name, state_.now.steady + timeouts_.probation);
  }
  AdoptPools(saved.pools, saved.rentals);
  RebuildGroups();
  for (Job& job : saved.live_jobs) {
    const JobId id = job.id;
    Adopt(state_.jobs[id] = std::move(job));
  }
  for (auto& [name, node] : state_.nodes) {
    Recount(node);
    if (node.standing.lost && !node.tasks.empty())
      awaited_results_.Set(
          name, now.steady + kResultsPatienceFactor * timeouts_.node);
  }
  changed_users_.clear();
}

void Cluster::Adopt(Job& job) {
  UserNamed(job.owner).unended_jobs += job.element ? 0 : 1;
  for (const JobId awaited : job.awaited) dependents_[awaited].insert(job.id);
  if (job.array) {
    state_.array_use[job.id];
    SetSweepDeadline(job);
  }
  const Attempt* attempt = job.LiveAttempt();
  if (attempt == nullptr) {
    const absl::Duration waited = state_.now.Since(
        job.attempts.empty() ? job.submit_time : *job.attempts.back().end_time);
    // Since when such a job has been free to start is not stored.
    const bool was_kept_back =
        job.attempts.empty() &&
        (job.element || job.spec->hold || !job.spec->after.empty());
    Enqueue(job, BackoffOf(job) - waited,
            was_kept_back ? absl::ZeroDuration() : waited);
    return;
  }
  for (int rank = 0; rank < std::ssize(attempt->tasks); ++rank) {
    const Task& task = attempt->tasks[rank];
    if (!task.IsFinished())
      state_.nodes.at(task.grant.node)
          .tasks.insert({job.id, attempt->number, rank});
  }
  BeginRunning(job, state_.now.steady - state_.now.Since(attempt->place_time));
}

void Cluster::Reconsider() {
  ExpireNodeTimers();
  ExpirePoolTimers();
  AnnounceEndings();
  ExpireSweeps();
  while (const std::optional<JobId> id = pauses_.TakeExpired(state_.now.steady))
    Enqueue(state_.jobs.at(*id));
  const absl::Duration now = state_.now.steady;
  // A node that is retired calls for another pass.
  do {
    if (next_pass_ <= now) {
      next_pass_ = policy_->Schedule(state_, *this);
      if (!state_.pools.empty()) next_scaling_ = now;
    }
    if (std::max(next_scaling_, scaling_rests_until_) > now) return;
    Rescale();
  } while (next_pass_ == -absl::InfiniteDuration());
}

Changes Cluster::Settle() {
  Reconsider();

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
  for (const std::string& name : std::exchange(changed_queues_, {})) {
    if (const auto queue = state_.queues.find(name);
        queue != state_.queues.end()) {
      changes.queues.push_back(static_cast<const QueueRecord&>(queue->second));
    } else {
      changes.removed_queues.push_back(name);
    }
  }
  for (const std::string& name : std::exchange(changed_pools_, {})) {
    if (const auto pool = state_.pools.find(name); pool != state_.pools.end()) {
      changes.pools.push_back(static_cast<const PoolRecord&>(pool->second));
    } else {
      changes.removed_pools.push_back(name);
    }
  }
  changes.rentals = std::exchange(changed_rentals_, {});
  for (const std::string& name : std::exchange(changed_users_, {}))
    changes.users.push_back(
        static_cast<const UserRecord&>(state_.users.at(name)));
  for (const JobId id : std::exchange(changed_jobs_, {})) {
    const Job& job = changes.jobs.emplace_back(state_.jobs.at(id));
    if (!job.end_time) continue;
    if (!job.element) --state_.users.at(job.owner).unended_jobs;
    state_.jobs.erase(id);
  }
  return changes;
}

absl::Duration Cluster::NextDeadline() const {
  return std::min({pauses_.Next(), sweep_deadlines_.Next(), silences_.Next(),
                   failed_gangs_.Next(), awaited_results_.Next(),
                   probations_.Next(), boots_.Next(), pool_pauses_.Next(),
                   next_pass_, std::max(next_scaling_, scaling_rests_until_)});
}

std::optional<absl::Duration> Cluster::PauseLeft(JobId id) const {
  const std::optional<absl::Duration> due = pauses_.Due(id);
  return due ? std::optional(*due - state_.now.steady) : std::nullopt;
}

std::optional<absl::Duration> Cluster::PatienceLeft(
    const std::string& node) const {
  if (const std::optional<absl::Duration> due = awaited_results_.Due(node))
    return *due - state_.now.steady;
  std::optional<absl::Duration> due = silences_.Due(node);
  if (due && silences_.size() > node_of_session_.size() &&
      !reprieved_.contains(node))
    *due += (kMassSilenceFactor - 1) * timeouts_.node;
  return due ? std::optional(*due - state_.now.steady) : std::nullopt;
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
         .owner = job.owner,
         .submit_time = job.submit_time,
         .grant = TaskOf(id).grant,
         .num_nodes = static_cast<int>(attempt.tasks.size()),
         .world_size = attempt.WorldSize(),
         .first_rank = TaskOf(id).first_rank,
         .master_address = attempt.master_address,
         .master_port = attempt.master_port,
         .resume_from = attempt.resumed_from,
         .restore = attempt.restored,
         .folder_id = job.FolderId(),
         .save_round = attempt.save_round,
         .element = job.element});
    if (job.spec->ports == 0 && !job.spec->tensorflow) continue;
    for (const Task& task : attempt.tasks) {
      // A peer whose task has ended may have been forgotten.
      const auto peer = state_.nodes.find(task.grant.node);
      orders.assignments.back().peers.push_back(
          {task.grant.node,
           peer == state_.nodes.end() ? "" : peer->second.machine.address,
           task.first_port, task.grant.processes});
    }
  }
  return orders;
}

}  // namespace muster::scheduler
