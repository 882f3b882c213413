#include "scheduler/policy/fifo_policy.h"

#include "absl/strings/str_cat.h"
#include "scheduler/policy/admission.h"
#include "scheduler/policy/placement.h"

namespace muster::scheduler {

absl::Status FifoPolicy::Admit(const ClusterState& state, const JobSpec& spec,
                               const User& owner) {
  return CheckCouldRun(state, spec, owner);
}

void FifoPolicy::Add(const ClusterState& /*state*/, const Job& job,
                     absl::Duration /*since*/) {
  queues_[job.spec->queue].insert(job.id);
}

void FifoPolicy::Remove(const Job& job) {
  const auto queue = queues_.find(job.spec->queue);
  queue->second.erase(job.id);
  if (queue->second.empty()) queues_.erase(queue);
}

absl::Duration FifoPolicy::Schedule(const ClusterState& state,
                                    Actions& actions) {
  std::set<JobId> heads;
  for (const auto& [name, jobs] : queues_) heads.insert(*jobs.begin());
  const WorkloadMix no_mix;
  while (!heads.empty()) {
    const Job& job = state.jobs.at(heads.extract(heads.begin()).value());
    const Demand& demand = job.spec->demand;
    const std::vector<TaskPlacement> placements = Place(
        state, *state.queues.at(job.spec->queue).group, demand,
        [](const Node& node) { return std::optional(node.free); }, no_mix);
    if (placements.empty()) continue;
    actions.Start(job.id, AllocationsFor(demand, placements), {});
    if (const auto queue = queues_.find(job.spec->queue);
        queue != queues_.end())
      heads.insert(*queue->second.begin());
  }
  return absl::InfiniteDuration();
}

WaitReason FifoPolicy::Explain(const ClusterState& /*state*/, const Job& job) {
  const JobId head = *queues_.at(job.spec->queue).begin();
  if (head == job.id) return {WaitReason::Kind::kResources, "waiting for room"};
  return {WaitReason::Kind::kItsTurn,
          absl::StrCat("waiting behind job ", Number(head))};
}

}  // namespace muster::scheduler
