#include "scheduler/policy/tenants.h"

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

bool IsLeaving(const Running& running) {
  return running.attempt().goal == Goal::kStop &&
         running.job->spec->grace <= kLongestPreemptibleGrace;
}

std::optional<Stoppable> AsStoppable(const ClusterState& state,
                                     const Running& running) {
  const JobSpec& spec = *running.job->spec;
  if (!spec.preemptible && !IsLeaving(running)) return std::nullopt;
  return Stoppable{{.queue = running.queue,
                    .share = &state.ShareOf(*running.queue),
                    .priority = spec.priority,
                    .level = LevelOf(state, running),
                    .is_leaving = IsLeaving(running),
                    .is_protected = ProtectedUntil(running) > state.now.steady},
                   &running,
                   /*is_filler=*/!running.attempt().terms.yields_to.empty(),
                   /*has_checkpoint=*/running.job->HasCheckpointed()};
}

void Tenants::BeginPass(const ClusterState& state) {
  if (std::exchange(nodes_version_, state.nodes_version) != state.nodes_version)
    surveys_.clear();
  ++pass_;
}

std::vector<const Node*> Tenants::NodesWith(
    const ClusterState& state, const NodeGroup& group,
    absl::FunctionRef<bool(const Exposure&)> is_exposed, JobId holder) {
  const Survey& survey = SurveyOf(state, group);
  std::vector<const Node*> nodes;
  const auto add = [&](const std::set<size_t>& places) {
    for (const size_t place : places)
      nodes.push_back(survey.tenancies[place].node);
  };
  for (const auto& [exposure, places] : survey.by_exposure) {
    if (is_exposed(exposure)) add(places);
  }
  if (survey.by_holder.contains(holder)) add(survey.by_holder.at(holder));
  return nodes;
}

std::vector<const Tenancy*> Tenants::Of(const ClusterState& state,
                                        const NodeGroup& group,
                                        std::span<const Node* const> nodes) {
  const Survey& survey = SurveyOf(state, group);
  std::vector<const Tenancy*> tenancies;
  for (const Node* node : nodes) {
    if (const auto place = survey.places.find(node);
        place != survey.places.end())
      tenancies.push_back(&survey.tenancies[place->second]);
  }
  std::ranges::sort(tenancies);
  tenancies.erase(std::ranges::unique(tenancies).begin(), tenancies.end());
  return tenancies;
}

bool Tenants::AnyYieldsTo(JobId holder) const {
  return std::ranges::any_of(surveys_, [&](const auto& entry) {
    return entry.second.pass == pass_ &&
           entry.second.by_holder.contains(holder);
  });
}

absl::Duration Tenants::next_change() const {
  absl::Duration next = absl::InfiniteDuration();
  for (const auto& [group, survey] : surveys_) {
    if (survey.pass == pass_) next = std::min(next, survey.expiries.Next());
  }
  return next;
}

const Tenants::Survey& Tenants::SurveyOf(const ClusterState& state,
                                         const NodeGroup& group) {
  const auto [entry, is_new] = surveys_.try_emplace(&group);
  Survey& survey = entry->second;
  if (is_new) {
    for (const Node* node : group.nodes) {
      if (!node->TakesWork()) continue;
      survey.places[node] = survey.tenancies.size();
      survey.tenancies.push_back({node});
    }
  }
  if (std::exchange(survey.pass, pass_) == pass_) return survey;
  std::vector<size_t> stale;
  while (const std::optional<size_t> place =
             survey.expiries.TakeExpired(state.now.steady))
    stale.push_back(*place);
  for (const Node* node : state.RevisedSince(
           std::exchange(survey.revision, state.LastRevision()))) {
    if (survey.places.contains(node)) stale.push_back(survey.places.at(node));
  }
  for (const size_t place : stale) survey.Redo(state, place);
  return survey;
}

void Tenants::Survey::Redo(const ClusterState& state, size_t place) {
  Tenancy& tenancy = tenancies[place];
  for (const auto& [job, room] : tenancy.tenants)
    Strike<Exposure>(by_exposure, job, place);
  for (const JobId holder : tenancy.yielded_to)
    Strike(by_holder, holder, place);
  tenancy.tenants.clear();
  tenancy.yielded_to.clear();
  absl::Duration expiry = absl::InfiniteDuration();
  for (const auto& [running, room] : tenancy.node->holders) {
    const std::optional<Stoppable> job = AsStoppable(state, *running);
    if (!job) continue;
    tenancy.tenants.emplace_back(*job, room);
    by_exposure[*job].insert(place);
    for (const JobId holder : running->attempt().terms.yields_to) {
      tenancy.yielded_to.push_back(holder);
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
