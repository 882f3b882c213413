#include "scheduler/policy/idle_room.h"

#include <algorithm>
#include <utility>

namespace muster::scheduler {
namespace {

// The GPUs that a job would add, as a job of their own. Those of a job that
// has not saved cannot be taken back, so they are on the job's own terms.
class Increment {
 public:
  Increment(const Running& running, const Demand& size)
      : running_(running),
        spec_{.demand = {.gpus = size.gpus - running.attempt().Gpus()},
              .preemptible = running.job->spec->preemptible ||
                             running.job->HasCheckpointed()} {}

  WaitingJob AsJob() const {
    return {.spec = &spec_, .queue = running_.queue, .user = running_.user};
  }

 private:
  const Running& running_;
  const JobSpec spec_;
};

Resources HeldOn(const Node& node, const Running& running) {
  Resources held = {.gpus = decltype(held.gpus)(node.free.gpus.size())};
  for (const auto& [portion, resources] : node.running_tasks) {
    if (portion.running == &running) held += resources;
  }
  return held;
}

}  // namespace

IdleRoom::IdleRoom(const ClusterState& state, Pass& pass)
    : state_(state), pass_(pass), what_if_(pass.what_if()) {
  pass.MakeReservations();
  for (const Reservation& reservation : pass.reservations())
    reserved_.insert(reservation.nodes.begin(), reservation.nodes.end());
}

std::vector<TaskPlacement> IdleRoom::Place(const Running& running,
                                           const Demand& size) const {
  // In a full cluster, this settles it.
  const auto& open = running.queue->group->open;
  int64_t free = 0;
  for (const auto& [capacity, nodes] : open)
    free += capacity.milligpus * std::ssize(nodes);
  if (running.milligpus + free < size.Milligpus()) return {};

  const Increment increment(running, size);
  const WaitingJob more = increment.AsJob();
  if (!IsWithinLimits(more)) return {};
  // The GPUs that it needs may move too.
  WaitingJob whole = more;
  whole.spec = running.job->spec.get();
  // Past a limit that was lowered, it could not start again at all.
  if (std::ranges::any_of(LimitsOn(state_, whole), [](const Limit& limit) {
        return limit.Used() > limit.cap;
      }))
    return {};
  std::vector<const NodeGroup*> barred = GroupsOwedToOthers(state_, whole);
  std::ranges::copy(GroupsOwedToOthers(state_, more),
                    std::back_inserter(barred));

  const std::string_view bad_node = BadNodeOf(*running.job);
  std::vector<Candidate> candidates;
  int64_t milligpus = 0;
  const auto offer = [&](const Node& node) {
    Resources resources = HeldOn(node, running);
    if (IsOpen(node) && !IsInAny(node, barred) && node.info.name != bad_node)
      resources += (what_if_.FreeOn(node) &= node.free);
    milligpus += resources.Milligpus();
    candidates.push_back({&node, std::move(resources)});
  };
  for (const Node* node : running.nodes) {
    if (node->TakesWork()) offer(*node);
  }
  for (auto alike = open.lower_bound({.milligpus = kWholeGpu});
       alike != open.end(); ++alike) {
    for (const Node* node : alike->second) {
      if (std::ranges::count(running.nodes, node) == 0) offer(*node);
    }
  }
  if (milligpus < size.Milligpus()) return {};
  return PlaceOn(size, std::move(candidates));
}

void IdleRoom::Promise(const Running& running, const Demand& size,
                       std::span<const TaskPlacement> placements) {
  what_if_.Release({&running});
  what_if_.Release({&running, /*is_extra=*/true});
  const JobSpec whole = {.demand = {.gpus = size.gpus}, .preemptible = true};
  what_if_.Take({.spec = &whole, .queue = running.queue, .user = running.user},
                placements);
}

bool IdleRoom::IsWithinLimits(const WaitingJob& more) const {
  return std::ranges::all_of(LimitsOn(state_, more), [&](const Limit& limit) {
    if (limit.CountsJobs()) return true;
    int64_t used = std::max(limit.Used(), limit.WillBeUsed(what_if_));
    for (const Reservation& reservation : pass_.reservations()) {
      for (const Limit& kept : reservation.limits)
        used += kept.IsSameAs(limit) ? kept.need : 0;
    }
    return used + limit.need <= limit.cap;
  });
}

bool IdleRoom::IsOpen(const Node& node) const {
  if (reserved_.contains(&node) || state_.suspects.contains(node.info.name))
    return false;
  // Extra GPUs are no reason to go on paying for a machine.
  const PoolMachine* machine = state_.MachineOf(node.info.name);
  if (machine == nullptr || !node.tasks.empty()) return true;
  const Pool& pool = state_.pools.at(machine->pool);
  return std::ssize(pool.machines) <= pool.min_nodes;
}

}  // namespace muster::scheduler
