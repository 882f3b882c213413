#include "scheduler/core/cluster.h"

namespace muster::scheduler {

Cluster::Cluster(SavedState saved, std::unique_ptr<Policy> policy,
                 Timeouts timeouts, Instant now)
    : policy_(std::move(policy)), timeouts_(timeouts) {
  state_.now = now;
  accounts_.Load(saved);
  nodes_.Load(saved);
  pools_.Load(saved.pools, saved.machines);
  index_.RebuildGroups();
  job_controller_.Load(std::move(saved.live_jobs), saved.last_job_id);
  node_controller_.Load();
  Changes stored_already;
  accounts_.TakeChanges(stored_already);
}

void Cluster::Reconsider() {
  node_controller_.Expire();
  attempts_.Expire();
  nodes_.Expire();
  pools_.Expire();
  job_controller_.AnnounceEndings();
  sweeps_.Expire([this] { job_controller_.AnnounceEndings(); });
  jobs_.Expire();
  const absl::Duration now = state_.now.steady;
  // A node that is retired calls for another pass.
  do {
    if (passes_.next_pass <= now) {
      passes_.next_pass = policy_->Schedule(state_, *this);
      if (!state_.pools.empty()) passes_.next_scaling = now;
    }
    if (pools_.NextScaling() > now) return;
    pools_.Rescale();
  } while (passes_.next_pass == -absl::InfiniteDuration());
}

Changes Cluster::Settle() {
  Reconsider();
  Changes changes;
  orders_.TakeChanges(changes);
  nodes_.TakeChanges(changes);
  accounts_.TakeChanges(changes);
  pools_.TakeChanges(changes);
  jobs_.TakeChanges(changes);
  return changes;
}

absl::Duration Cluster::NextDeadline() const {
  return std::min({jobs_.NextDeadline(), sweeps_.NextDeadline(),
                   node_controller_.NextDeadline(), attempts_.NextDeadline(),
                   nodes_.NextDeadline(), pools_.NextDeadline(),
                   passes_.next_pass});
}

void Cluster::Start(JobId id, std::vector<TaskAllocation> allocations,
                    SchedulingInfo scheduling) {
  attempts_.Start(id, std::move(allocations), std::move(scheduling));
  Job& job = jobs_.Get(id);
  SetPrices(job);
  if (!job.element) return;
  const Job& array = jobs_.Get(job.element->array);
  const bool is_first = !array.array->start_time;
  arrays_.NoteStart(job);
  if (is_first) sweeps_.SetDeadline(array);
}

void Cluster::Enlarge(JobId id, std::vector<TaskAllocation> allocations) {
  attempts_.Reallocate(id, std::move(allocations));
  SetPrices(jobs_.Get(id));
}

void Cluster::SetPrices(Job& job) {
  for (Task& task : job.LiveAttempt()->tasks)
    pools_.SetPrice(task, job.spec->demand);
}

}  // namespace muster::scheduler
