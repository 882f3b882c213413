#include "scheduler/policy/preemption_index.h"

#include <algorithm>
#include <utility>

#include "scheduler/policy/service.h"

namespace muster::scheduler {
namespace {

template <typename Key>
void Strike(std::map<Key, std::set<size_t>>& index, const Key& key,
            size_t place) {
  const auto entry = index.find(key);
  if (entry != index.end() && entry->second.erase(place) > 0 &&
      entry->second.empty())
    index.erase(entry);
}

}  // namespace

bool IsLeaving(const Portion& portion) {
  return IsGivenUp(portion) &&
         portion.running->job->spec->grace <= kLongestPreemptibleGrace;
}

std::optional<Stoppable> AsStoppable(const ClusterState& state,
                                     const Portion& portion) {
  const Running& running = *portion.running;
  const JobSpec& spec = *running.job->spec;
  if (!spec.preemptible && !portion.is_extra && !IsLeaving(portion))
    return std::nullopt;
  return Stoppable{
      {.queue = running.queue,
       .share = &state.ShareOf(*running.queue),
       .priority = spec.priority,
       .level = LevelOf(state, running),
       .is_leaving = IsLeaving(portion),
       .is_protected = ProtectedUntil(running) > state.now.steady,
       .is_extra = portion.is_extra},
      &running,
      /*is_filler=*/!running.attempt().scheduling.yields_to.empty(),
      /*has_checkpoint=*/running.job->HasCheckpointed()};
}

void PreemptionIndex::BeginPass(const ClusterState& state) {
  if (std::exchange(nodes_version_, state.nodes_version) != state.nodes_version)
    group_indices_.clear();
  ++pass_;
}

std::vector<const Node*> PreemptionIndex::NodesWith(
    const ClusterState& state, const NodeGroup& group,
    absl::FunctionRef<bool(const PreemptionClass&)> is_exposed, JobId holder) {
  const GroupIndex& group_index = GroupIndexOf(state, group);
  std::vector<const Node*> nodes;
  const auto add = [&](const std::set<size_t>& places) {
    for (const size_t place : places)
      nodes.push_back(group_index.candidates_by_node[place].node);
  };
  for (const auto& [preemption_class, places] : group_index.by_class) {
    if (is_exposed(preemption_class)) add(places);
  }
  if (group_index.by_holder.contains(holder))
    add(group_index.by_holder.at(holder));
  return nodes;
}

std::vector<const NodeCandidates*> PreemptionIndex::Of(
    const ClusterState& state, const NodeGroup& group,
    std::span<const Node* const> nodes) {
  const GroupIndex& group_index = GroupIndexOf(state, group);
  std::vector<const NodeCandidates*> candidates_by_node;
  for (const Node* node : nodes) {
    if (const auto place = group_index.places.find(node);
        place != group_index.places.end())
      candidates_by_node.push_back(
          &group_index.candidates_by_node[place->second]);
  }
  std::ranges::sort(candidates_by_node);
  candidates_by_node.erase(std::ranges::unique(candidates_by_node).begin(),
                           candidates_by_node.end());
  return candidates_by_node;
}

bool PreemptionIndex::AnyYieldsTo(JobId holder) const {
  return std::ranges::any_of(group_indices_, [&](const auto& entry) {
    return entry.second.pass == pass_ &&
           entry.second.by_holder.contains(holder);
  });
}

absl::Duration PreemptionIndex::next_change() const {
  absl::Duration next = absl::InfiniteDuration();
  for (const auto& [group, group_index] : group_indices_) {
    if (group_index.pass == pass_)
      next = std::min(next, group_index.expiries.Next());
  }
  return next;
}

const PreemptionIndex::GroupIndex& PreemptionIndex::GroupIndexOf(
    const ClusterState& state, const NodeGroup& group) {
  const auto [entry, is_new] = group_indices_.try_emplace(&group);
  GroupIndex& group_index = entry->second;
  if (is_new) {
    for (const Node* node : group.nodes) {
      if (!node->TakesWork()) continue;
      group_index.places[node] = group_index.candidates_by_node.size();
      group_index.candidates_by_node.push_back({node});
    }
  }
  if (std::exchange(group_index.pass, pass_) == pass_) return group_index;
  std::vector<size_t> stale;
  while (const std::optional<size_t> place =
             group_index.expiries.TakeExpired(state.now.steady))
    stale.push_back(*place);
  for (const Node* node : state.RevisedSince(
           std::exchange(group_index.revision, state.LastRevision()))) {
    if (group_index.places.contains(node))
      stale.push_back(group_index.places.at(node));
  }
  for (const size_t place : stale) group_index.Redo(state, place);
  return group_index;
}

void PreemptionIndex::GroupIndex::Redo(const ClusterState& state,
                                       size_t place) {
  NodeCandidates& candidates = candidates_by_node[place];
  for (const auto& [job, resources] : candidates.jobs)
    Strike<PreemptionClass>(by_class, job, place);
  for (const JobId holder : candidates.yielded_to)
    Strike(by_holder, holder, place);
  candidates.jobs.clear();
  candidates.yielded_to.clear();
  absl::Duration expiry = absl::InfiniteDuration();
  for (const auto& [portion, resources] : candidates.node->running_tasks) {
    const std::optional<Stoppable> job = AsStoppable(state, portion);
    if (!job) continue;
    const Running* running = portion.running;
    candidates.jobs.emplace_back(*job, resources);
    by_class[*job].insert(place);
    for (const JobId holder : running->attempt().scheduling.yields_to) {
      candidates.yielded_to.push_back(holder);
      by_holder[holder].insert(place);
    }
    expiry = std::min(expiry, NextChange(state, *running));
  }
  if (expiry < absl::InfiniteDuration()) {
    expiries.Set(place, expiry);
  } else {
    expiries.Clear(place);
  }
}

}  // namespace muster::scheduler
