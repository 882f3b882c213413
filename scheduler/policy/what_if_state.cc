#include "scheduler/policy/what_if_state.h"

#include <algorithm>

#include "scheduler/core/node_index.h"

namespace muster::scheduler {

void WhatIfState::Take(const WaitingJob& waiting_job,
                       std::span<const TaskPlacement> placements) {
  for (const auto& [node, part] : placements) freed_[node] -= part;
  Charge(*waiting_job.queue, *waiting_job.user,
         Use::Of(*waiting_job.spec, waiting_job.demand().Milligpus(), 0, 1));
  if (waiting_job.array_use != nullptr) ++charged_[waiting_job.array_use].jobs;
}

Resources WhatIfState::FreeOn(const Node& node) const {
  Resources resources = node.free;
  if (const auto freed = freed_.find(&node); freed != freed_.end())
    resources += freed->second;
  return resources;
}

Use WhatIfState::ChangeOf(const Use& account) const {
  const auto change = charged_.find(&account);
  return change == charged_.end() ? Use() : change->second;
}

void WhatIfState::KeepBase(const Running& running) {
  const std::vector<Task>& tasks = running.attempt().tasks;
  for (int rank = 0; rank < std::ssize(tasks); ++rank) {
    const auto node = state_->nodes.find(tasks[rank].allocation.node);
    if (tasks[rank].HoldsResources() || node == state_->nodes.end()) continue;
    const Resources base = BaseOf(*running.job, rank, node->second);
    freed_[&node->second] -= base;
    Charge(*running.queue, *running.user,
           Use::Of(*running.job->spec, base.Milligpus(), 0, 0));
  }
}

void WhatIfState::Move(const Portion& portion, int sign) {
  const Running& running = *portion.running;
  for (const Node* node : running.nodes) {
    const auto held =
        std::ranges::find(node->running_tasks, portion, &RunningTask::portion);
    if (held == node->running_tasks.end()) continue;
    sign < 0 ? freed_[node] += held->resources
             : freed_[node] -= held->resources;
  }
  const int64_t milligpus = sign * MilligpusOf(portion);
  Charge(*running.queue, *running.user,
         Use::Of(*running.job->spec, portion.is_extra ? 0 : milligpus,
                 portion.is_extra ? milligpus : 0, 0));
}

void WhatIfState::Charge(const Queue& queue, const User& user,
                         const Use& more) {
  charged_[&user.use] += more;
  charged_[&queue.use] += more;
  if (!queue.gpus) charged_[&state_->common_use] += more;
}

}  // namespace muster::scheduler
