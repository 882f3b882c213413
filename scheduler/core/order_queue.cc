#include "scheduler/core/order_queue.h"

#include <algorithm>
#include <utility>

namespace muster::scheduler {
namespace {

// Each attempt starts from what the one before has learnt, but tells it only
// with a silence.
absl::Duration LongestSilenceOf(const Job& job) {
  absl::Duration longest;
  for (const Attempt& attempt : job.attempts) {
    for (const Task& task : attempt.tasks) {
      if (attempt.end_time)
        longest = std::max(longest, task.status.silence.longest);
    }
  }
  return longest;
}

int SlotsOf(const JobSpec& spec, const TaskAllocation& allocation) {
  if (allocation.gpus.empty() && spec.demand.procs_per_node == 0)
    return std::max(1, static_cast<int>(spec.demand.millicpus / 1000));
  return spec.demand.ProcessesFor(static_cast<int>(allocation.gpus.size()));
}

}  // namespace

void OrderQueue::TakeChanges(Changes& changes) {
  for (const auto& [name, tasks] : std::exchange(changed_tasks_, {})) {
    // An offline node gets all of its orders when it returns.
    if (state_.nodes.contains(name) && nodes_.Get(name).IsOnline())
      changes.orders.push_back(OrdersFor(nodes_.Get(name), tasks));
  }
}

void OrderQueue::TellTasks(const Job& job) {
  const Attempt& attempt = *job.LiveAttempt();
  for (int rank = 0; rank < std::ssize(attempt.tasks); ++rank) {
    const Task& task = attempt.tasks[rank];
    if (!task.HoldsResources()) continue;
    changed_tasks_[task.allocation.node].insert({job.id, attempt.number, rank});
  }
}

Orders OrderQueue::OrdersFor(Node& node, const std::set<TaskId>& changed) {
  Orders orders = {.stream_id = *node.stream_id,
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
         .allocation = state_.TaskOf(id).allocation,
         .num_nodes = static_cast<int>(attempt.tasks.size()),
         .world_size = attempt.WorldSize(),
         .first_rank = state_.TaskOf(id).first_rank,
         .master_address = attempt.master_address,
         .master_port = attempt.master_port,
         .resume_from = attempt.resumed_from,
         .restore = attempt.restored,
         .folder_id = job.FolderId(),
         .save_round = attempt.save_round,
         .stacks_round = attempt.StacksRound(),
         .longest_silence = LongestSilenceOf(job),
         .element = job.element});
    const v1::JobSpec& spec = job.spec->message;
    if (spec.ports() == 0 && !spec.tensorflow() && !spec.mpi()) continue;
    for (const Task& task : attempt.tasks) {
      // A peer whose task has ended may have been forgotten.
      const auto peer = state_.nodes.find(task.allocation.node);
      orders.assignments.back().peers.push_back(
          {task.allocation.node,
           peer == state_.nodes.end() ? "" : peer->second.info.address,
           task.first_port,
           spec.mpi() ? SlotsOf(*job.spec, task.allocation)
                      : task.allocation.processes});
    }
  }
  return orders;
}

}  // namespace muster::scheduler
