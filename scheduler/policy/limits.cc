#include "scheduler/policy/limits.h"

#include <algorithm>

namespace muster::scheduler {

int64_t Limit::Measure(const Use& use) const {
  if (CountsJobs()) return use.jobs;
  if (kind == Kind::kGuarantee) return use.base_milligpus;
  return kind == Kind::kFirmShare ? use.firm_milligpus : use.milligpus;
}

int64_t Limit::HeldBy(const ClusterState& state, const Portion& portion) const {
  if (portion.is_extra && kind != Kind::kUserGpus && kind != Kind::kCeiling)
    return 0;
  const Running& running = *portion.running;
  const Job& job = *running.job;
  switch (kind) {
    case Kind::kArrayJobs:
      return job.element && &state.array_use.at(job.element->array) == account
                 ? 1
                 : 0;
    case Kind::kUserJobs:
      return &running.user->use == account ? 1 : 0;
    case Kind::kUserGpus:
      return &running.user->use == account ? MilligpusOf(portion) : 0;
    case Kind::kCeiling:
      return &running.queue->use == account ? MilligpusOf(portion) : 0;
    case Kind::kFirmShare:
      if (job.spec->preemptible) return 0;
      [[fallthrough]];
    case Kind::kGuarantee:
      break;
  }
  return &state.ShareOf(*running.queue) == account ? MilligpusOf(portion) : 0;
}

Limits LimitsOn(const ClusterState& state, const WaitingJob& waiting_job) {
  using Kind = Limit::Kind;
  const Queue& queue = *waiting_job.queue;
  const User& user = *waiting_job.user;
  Limits limits;
  if (waiting_job.array_use != nullptr)
    limits.push_back({Kind::kArrayJobs, waiting_job.array_use,
                      waiting_job.spec->array->limit(), 1});
  if (user.limits.max_jobs)
    limits.push_back({Kind::kUserJobs, &user.use, *user.limits.max_jobs, 1});
  const int64_t need = waiting_job.demand().Milligpus();
  if (need == 0) return limits;
  if (user.limits.max_gpus)
    limits.push_back({Kind::kUserGpus, &user.use,
                      int64_t{*user.limits.max_gpus} * kWholeGpu, need});
  if (queue.max_gpus)
    limits.push_back({Kind::kCeiling, &queue.use,
                      int64_t{*queue.max_gpus} * kWholeGpu, need});
  if (!waiting_job.spec->preemptible &&
      (queue.gpus || state.guaranteed_milligpus > 0))
    limits.push_back({Kind::kFirmShare, &state.ShareOf(queue),
                      state.GuaranteeOf(queue), need});
  return limits;
}

Limit GuaranteeFor(const ClusterState& state, const WaitingJob& waiting_job) {
  return {Limit::Kind::kGuarantee, &state.ShareOf(*waiting_job.queue),
          state.GuaranteeOf(*waiting_job.queue),
          waiting_job.demand().Milligpus()};
}

bool IsWithinGuarantee(const ClusterState& state, const WhatIfState& what_if,
                       const WaitingJob& waiting_job) {
  const Limit guarantee = GuaranteeFor(state, waiting_job);
  return guarantee.need > 0 &&
         guarantee.WillBeUsed(what_if) + guarantee.need <= guarantee.cap;
}

bool Borrows(const ClusterState& state, const WhatIfState& what_if,
             const WaitingJob& waiting_job) {
  return state.guaranteed_milligpus > 0 && waiting_job.demand().gpus > 0 &&
         !IsWithinGuarantee(state, what_if, waiting_job);
}

std::vector<const NodeGroup*> GroupsOwedToOthers(
    const ClusterState& state, const WaitingJob& waiting_job) {
  std::vector<const NodeGroup*> owed;
  const int64_t need = waiting_job.demand().Milligpus();
  if (waiting_job.spec->preemptible || need == 0) return owed;
  for (const auto& [labels, group] : state.groups) {
    if (labels.empty() ||
        (&group == &waiting_job.group() && waiting_job.queue->gpus))
      continue;
    int64_t unclaimed = 0;
    for (const auto& [name, queue] : state.queues) {
      if (queue.group == &group && queue.gpus)
        unclaimed += std::max<int64_t>(
            0, state.GuaranteeOf(queue) - queue.use.firm_milligpus);
    }
    if (unclaimed > 0 &&
        group.firm_milligpus + unclaimed + need > group.milligpus)
      owed.push_back(&group);
  }
  return owed;
}

bool IsInAny(const Node& node, std::span<const NodeGroup* const> groups) {
  return std::ranges::find_first_of(node.groups, groups) != node.groups.end();
}

std::vector<const Node*> NodesOpenTo(const ClusterState& state,
                                     const WaitingJob& waiting_job) {
  const std::vector<const NodeGroup*> barred =
      GroupsOwedToOthers(state, waiting_job);
  std::vector<const Node*> nodes;
  for (const Node* node : waiting_job.group().nodes) {
    if (node->TakesWork() && !IsInAny(*node, barred)) nodes.push_back(node);
  }
  for (const Slot* slot : waiting_job.group().slots) {
    if (slot->MayBecomeNode() && !IsInAny(*slot, barred)) nodes.push_back(slot);
  }
  return nodes;
}

}  // namespace muster::scheduler
