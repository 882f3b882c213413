#include "scheduler/policy/forecast.h"

#include <algorithm>
#include <functional>
#include <set>

#include "absl/strings/str_cat.h"
#include "common/base/job_bounds.h"
#include "common/base/units.h"
#include "scheduler/policy/timeline.h"

namespace muster::scheduler {
namespace {

// The time limits with which a job would end before a reservation, longest
// first.
std::set<absl::Duration, std::greater<>> GapsBefore(const ClusterState& state,
                                                    const Pass& pass,
                                                    const JobSpec& spec) {
  std::set<absl::Duration, std::greater<>> gaps;
  for (const Reservation& reservation : pass.reservations()) {
    // With time left to type the command.
    const absl::Duration gap =
        reservation.start == absl::InfiniteDuration()
            ? kBlindBackfill
            : absl::Floor(reservation.start - state.now.steady - spec.grace -
                              absl::Seconds(30),
                          absl::Minutes(1));
    if (gap > absl::ZeroDuration()) gaps.insert(gap);
  }
  return gaps;
}

int TopPriority(const ClusterState& state) {
  int top = -kMaxPriority;
  for (const auto& [id, job] : state.jobs)
    top = std::max(top, job.spec->priority);
  return top;
}

}  // namespace

absl::Duration ForecastWait(const ClusterState& state,
                            const WhatIfState& what_if,
                            std::span<const WaitingJob> ahead,
                            const WaitingJob& waiting_job) {
  const auto end_of = [&](const Portion& portion) {
    const auto yielded_to =
        std::ranges::find_if(ahead, [&](const WaitingJob& other) {
          return YieldsTo(*portion.running, other);
        });
    return ClearedBy(state, what_if,
                     yielded_to == ahead.end() ? waiting_job : *yielded_to,
                     portion);
  };
  Timeline timeline(state, what_if, end_of);
  const auto book = [&](const WaitingJob& next) {
    const Limits limits = LimitsOn(state, next);
    absl::Duration start = state.now.steady;
    for (const Limit& limit : limits)
      start = std::max(start, timeline.Earliest(limit));
    if (start == absl::InfiniteDuration()) return start;
    const std::optional<Timeline::Booking> booking =
        timeline.Earliest(next.demand(), NodesOpenTo(state, next));
    if (!booking) return absl::InfiniteDuration();
    start = std::max(start, booking->start);
    timeline.Book(*booking, limits, start, start + MaxRunTime(*next.spec));
    return start;
  };
  for (const WaitingJob& next : ahead) book(next);
  return book(waiting_job) - state.now.steady;
}

std::vector<std::string> ChangesThatFit(const ClusterState& state, Pass& pass,
                                        const WaitingJob& waiting_job) {
  std::vector<std::string> changes;
  const auto fits_with = [&](std::string option,
                             absl::FunctionRef<void(JobSpec&)> change) {
    JobSpec spec = *waiting_job.spec;
    change(spec);
    WaitingJob changed = waiting_job;
    changed.spec = &spec;

    const absl::Duration longest = changed.queue->max_time_limit;
    if ((longest > absl::ZeroDuration() && spec.time_limit > longest) ||
        pass.Decide(changed).kind == Pass::Decision::Kind::kWait)
      return false;
    changes.push_back(std::move(option));
    return true;
  };
  const JobSpec& own = *waiting_job.spec;
  for (const absl::Duration gap : GapsBefore(state, pass, own)) {
    if (fits_with("--time-limit " + TypedDuration(gap),
                  [&](JobSpec& spec) { spec.time_limit = gap; }))
      break;
  }
  if (!own.preemptible && own.grace <= kLongestPreemptibleGrace)
    fits_with("--preemptible", [](JobSpec& spec) { spec.preemptible = true; });
  // Each count from 8 down, and halves above that.
  for (int gpus = own.demand.gpus;
       (gpus = gpus > 8 ? std::max(gpus / 2, 8) : gpus - 1) >=
       std::max(own.demand.nodes, 1);) {
    if (fits_with(absl::StrCat("--gpus ", gpus),
                  [&](JobSpec& spec) { spec.demand.gpus = gpus; }))
      break;
  }
  if (own.demand.millicpus > 1000)
    fits_with("--cpus 1", [](JobSpec& spec) { spec.demand.millicpus = 1000; });
  const int priority =
      std::min(TopPriority(state) + 1,
               waiting_job.user->limits.max_priority.value_or(kMaxPriority));
  if (priority > own.priority)
    fits_with(absl::StrCat("--priority ", priority),
              [&](JobSpec& spec) { spec.priority = priority; });
  return changes;
}

}  // namespace muster::scheduler
