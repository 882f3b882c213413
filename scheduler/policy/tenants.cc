#include "scheduler/policy/tenants.h"

#include <algorithm>
#include <utility>

#include "scheduler/policy/service.h"

namespace muster::scheduler {
namespace {

void Resurvey(const ClusterState& state, Tenancy& tenancy) {
  tenancy.tenants.clear();
  tenancy.yielded_to.clear();
  tenancy.revision = tenancy.node->revision;
  tenancy.expiry = absl::InfiniteDuration();
  for (const auto& [running, room] : tenancy.node->holders) {
    const std::optional<Stoppable> job = AsStoppable(state, *running);
    if (!job) continue;
    tenancy.tenants.emplace_back(*job, room);
    std::ranges::copy(running->attempt().terms.yields_to,
                      std::back_inserter(tenancy.yielded_to));
    tenancy.expiry = std::min(tenancy.expiry, NextChange(state, *running));
  }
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
  return Stoppable{.running = &running,
                   .share = &state.ShareOf(*running.queue),
                   .priority = spec.priority,
                   .level = LevelOf(state, running),
                   .is_leaving = IsLeaving(running),
                   .is_protected = ProtectedUntil(running) > state.now.steady,
                   .is_filler = !running.attempt().terms.yields_to.empty(),
                   .has_checkpoint = !running.job->checkpoints.empty()};
}

void Tenants::BeginPass(const ClusterState& state) {
  if (std::exchange(nodes_version_, state.nodes_version) != state.nodes_version)
    surveys_.clear();
  ++pass_;
  yielded_to_.clear();
  next_change_ = absl::InfiniteDuration();
}

std::span<const Tenancy> Tenants::Of(const ClusterState& state,
                                     const NodeGroup& group) {
  const auto [entry, is_new] = surveys_.try_emplace(&group);
  auto& [tenancies, pass] = entry->second;
  if (is_new) {
    for (const Node* node : group.nodes) {
      if (node->TakesWork()) tenancies.push_back({node});
    }
  }
  if (std::exchange(pass, pass_) == pass_) return tenancies;
  for (Tenancy& tenancy : tenancies) {
    if (tenancy.revision != tenancy.node->revision ||
        tenancy.expiry <= state.now.steady)
      Resurvey(state, tenancy);
    next_change_ = std::min(next_change_, tenancy.expiry);
    yielded_to_.insert(tenancy.yielded_to.begin(), tenancy.yielded_to.end());
  }
  return tenancies;
}

}  // namespace muster::scheduler
