#include "scheduler/policy/limits.h"

#include <algorithm>

namespace muster::scheduler {

int64_t Limit::Measure(const Use& use) const {
  if (CountsJobs()) return use.jobs;
  return kind == Kind::kFirmShare ? use.firm_milligpus : use.milligpus;
}

int64_t Limit::HeldBy(const ClusterState& state, const Running& running) const {
  const Job& job = *running.job;
  switch (kind) {
    case Kind::kArrayJobs:
      return job.element && &state.array_use.at(job.element->array) == account
                 ? 1
                 : 0;
    case Kind::kUserJobs:
      return &running.user->use == account ? 1 : 0;
    case Kind::kUserGpus:
      return &running.user->use == account ? running.milligpus : 0;
    case Kind::kCeiling:
      return &running.queue->use == account ? running.milligpus : 0;
    case Kind::kFirmShare:
      if (job.spec->preemptible) return 0;
      [[fallthrough]];
    case Kind::kGuarantee:
      break;
  }
  return &state.ShareOf(*running.queue) == account ? running.milligpus : 0;
}

Limits LimitsOn(const ClusterState& state, const Contender& contender) {
  using Kind = Limit::Kind;
  const Queue& queue = *contender.queue;
  const User& user = *contender.user;
  Limits limits;
  if (contender.array_use != nullptr)
    limits.push_back({Kind::kArrayJobs, contender.array_use,
                      contender.spec->array->limit(), 1});
  if (user.limits.max_jobs)
    limits.push_back({Kind::kUserJobs, &user.use, *user.limits.max_jobs, 1});
  const int64_t need = contender.demand().Milligpus();
  if (need == 0) return limits;
  if (user.limits.max_gpus)
    limits.push_back({Kind::kUserGpus, &user.use,
                      int64_t{*user.limits.max_gpus} * kWholeGpu, need});
  if (queue.max_gpus)
    limits.push_back({Kind::kCeiling, &queue.use,
                      int64_t{*queue.max_gpus} * kWholeGpu, need});
  if (!contender.spec->preemptible &&
      (queue.gpus || state.guaranteed_milligpus > 0))
    limits.push_back({Kind::kFirmShare, &state.ShareOf(queue),
                      state.GuaranteeOf(queue), need});
  return limits;
}

Limit GuaranteeFor(const ClusterState& state, const Contender& contender) {
  return {Limit::Kind::kGuarantee, &state.ShareOf(*contender.queue),
          state.GuaranteeOf(*contender.queue), contender.demand().Milligpus()};
}

bool IsWithinGuarantee(const ClusterState& state, const Sketch& sketch,
                       const Contender& contender) {
  const Limit guarantee = GuaranteeFor(state, contender);
  return guarantee.need > 0 &&
         guarantee.WillBeUsed(sketch) + guarantee.need <= guarantee.cap;
}

bool Borrows(const ClusterState& state, const Sketch& sketch,
             const Contender& contender) {
  return state.guaranteed_milligpus > 0 && contender.demand().gpus > 0 &&
         !IsWithinGuarantee(state, sketch, contender);
}

std::vector<const NodeGroup*> GroupsOwedToOthers(const ClusterState& state,
                                                 const Contender& contender) {
  std::vector<const NodeGroup*> owed;
  const int64_t need = contender.demand().Milligpus();
  if (contender.spec->preemptible || need == 0) return owed;
  for (const auto& [labels, group] : state.groups) {
    if (labels.empty() ||
        (&group == &contender.group() && contender.queue->gpus))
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
                                     const Contender& contender) {
  const std::vector<const NodeGroup*> barred =
      GroupsOwedToOthers(state, contender);
  std::vector<const Node*> nodes;
  for (const Node* node : contender.group().nodes) {
    if (node->TakesWork() && !IsInAny(*node, barred)) nodes.push_back(node);
  }
  for (const Slot* slot : contender.group().slots) {
    if (slot->MayBecomeNode() && !IsInAny(*slot, barred)) nodes.push_back(slot);
  }
  return nodes;
}

}  // namespace muster::scheduler
