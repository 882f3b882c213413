#include "scheduler/policy/what_if_state.h"

#include <algorithm>

namespace muster::scheduler {

void WhatIfState::Take(const WaitingJob& waiting_job,
                       std::span<const TaskPlacement> placements) {
  for (const auto& [node, part] : placements) freed_[node] -= part;
  Charge(*waiting_job.spec, *waiting_job.queue, *waiting_job.user,
         waiting_job.demand().Milligpus(), 1);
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

void WhatIfState::Move(const Running& running, int sign) {
  if (sign < 0) {
    released_.insert(&running);
  } else {
    released_.erase(&running);
  }
  for (const Node* node : running.nodes) {
    const Resources& held =
        std::ranges::find(node->running_tasks, &running, &RunningTask::running)
            ->resources;
    sign < 0 ? freed_[node] += held : freed_[node] -= held;
  }
  Charge(*running.job->spec, *running.queue, *running.user,
         sign * running.milligpus, 0);
}

void WhatIfState::Charge(const JobSpec& spec, const Queue& queue,
                         const User& user, int64_t milligpus, int jobs) {
  charged_[&user.use].Add(spec, milligpus, jobs);
  charged_[&queue.use].Add(spec, milligpus, jobs);
  if (!queue.gpus) charged_[&state_->common_use].Add(spec, milligpus, jobs);
}

}  // namespace muster::scheduler
