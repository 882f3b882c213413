#include "scheduler/policy/order.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "scheduler/policy/limits.h"
#include "scheduler/policy/placement.h"
#include "scheduler/policy/service.h"

namespace muster::scheduler {
namespace {

// What a user holds counts as if it had been held this much longer, so that two
// users take turns even within one pass.
constexpr double kSecondsAhead = 3600;

bool WaitsForFirmJobs(const ClusterState& state, const Line& line) {
  const Limits limits =
      LimitsOn(state, line.WaitingJobFor(state, *line.turns.begin()));
  return std::ranges::any_of(
             limits,
             [](const Limit& limit) {
               return (limit.kind == Limit::Kind::kFirmShare ||
                       limit.kind == Limit::Kind::kCeiling) &&
                      limit.account->firm_milligpus + limit.need > limit.cap;
             }) ||
         !FitsWhenEmpty(*line.queue->group, line.spec->demand,
                        NodeSet::kOpenBesideFirmJobs);
}

// Such a job must not keep the place of one that could use it.
bool IsStuck(const ClusterState& state, const Line& line) {
  const Limits limits =
      LimitsOn(state, line.WaitingJobFor(state, *line.turns.begin()));
  const auto is_own_trouble = [](const Limit& limit) {
    return limit.need + (limit.IsJobsOwn() ? limit.Used() : 0) > limit.cap;
  };
  return std::ranges::any_of(limits, is_own_trouble) ||
         !FitsWhenEmpty(*line.queue->group, line.spec->demand, NodeSet::kOpen);
}

}  // namespace

Rank RankOf(const ClusterState& state, const WhatIfState& what_if,
            const Line& line, const Line::Turn& turn, Rank::Urgency urgency) {
  const auto held = [&](const Use& use) {
    return use.base_milligpus +
           std::max<int64_t>(0, what_if.ChangeOf(use).base_milligpus);
  };
  return {.must_find_room = urgency != Rank::Urgency::kResized,
          .has_its_guarantee = state.guaranteed_milligpus > 0 &&
                               held(state.ShareOf(*line.queue)) >=
                                   state.GuaranteeOf(*line.queue),
          .below_top_priority = -line.spec->priority,
          .urgency = urgency,
          .level = turn.first,
          .owners_use = line.user->RecentUse(state.now.steady) +
                        (kSecondsAhead *
                         static_cast<double>(held(line.user->use)) / kWholeGpu),
          .job = turn.second};
}

Overdue FindOverdue(const ClusterState& state, const WaitingLines& lines,
                    std::set<JobId>& catching_up, CatchUpDebts& debts) {
  Overdue overdue;
  std::map<std::string_view, int64_t> wanted;                 // By queue.
  std::map<std::string_view, std::vector<const Line*>> late;  // By queue.
  for (const Line& line : lines.lines()) {
    if (line.turns.empty()) continue;
    wanted[line.queue->name] +=
        std::ssize(line.turns) * line.spec->demand.Milligpus();
    if (const absl::Duration deadline = line.deadlines.begin()->first;
        deadline > state.now.steady) {
      overdue.next_change = std::min(overdue.next_change, deadline);
    } else {
      late[line.queue->name].push_back(&line);
    }
  }
  std::erase_if(catching_up, [&](JobId id) {
    return !state.running.contains(id) ||
           CaughtUpAt(state.running.at(id)) <= state.now.steady;
  });
  std::map<std::string_view, int64_t> held;  // By queue.
  for (const JobId id : catching_up) {
    const Running& running = state.running.at(id);
    held[running.queue->name] +=
        std::max<int64_t>(running.milligpus, kWholeGpu);
    debts.try_emplace(running.queue->name);
    overdue.next_change = std::min(overdue.next_change, CaughtUpAt(running));
  }
  std::erase_if(debts, [&](const auto& entry) {
    return !state.queues.contains(entry.first);
  });
  for (auto& [name, debt] : debts)
    debt.Update(state, state.queues.at(name), held[name], wanted[name]);
  for (auto& [name, candidates] : late) {
    const Queue& queue = *candidates.front()->queue;
    const int64_t milligpus = held[name];
    if (const auto debt = debts.find(name);
        debt != debts.end() && debt->second.PaidAt() > state.now.steady) {
      overdue.next_change =
          std::min(overdue.next_change, debt->second.PaidAt());
      continue;
    }
    std::ranges::sort(candidates, {}, [](const Line* line) {
      return std::pair(-line->spec->priority, *line->deadlines.begin());
    });
    bool is_first = true;
    for (const Line* line : candidates) {
      if ((!is_first && !line->spec->preemptible) || IsStuck(state, *line))
        continue;
      const bool is_blocked = WaitsForFirmJobs(state, *line);
      if ((std::exchange(is_first, false) || !is_blocked) &&
          MayCatchUp(state, queue, line->spec->demand, milligpus))
        overdue.jobs.insert(line->deadlines.begin()->second);
      if (!is_blocked) break;
    }
  }
  return overdue;
}

}  // namespace muster::scheduler
