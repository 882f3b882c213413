#include "scheduler/policy/resizer.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "scheduler/policy/idle_room.h"
#include "scheduler/policy/service.h"

namespace muster::scheduler {
namespace {

// Looking costs a search of the nodes for each job.
constexpr absl::Duration kGrowthLookInterval = absl::Seconds(1);
// A program's own start is in no measurement.
constexpr absl::Duration kLeastRestart = absl::Seconds(3);
// Doubling saves some 40% of a job's time, and what has lasted a while will
// likely last as long again. So a restart is repaid once the job has run, and
// the GPUs have been idle, for this many times its cost.
constexpr int kRestartsToWait = 3;
// For a job that saves only when it is stopped.
constexpr absl::Duration kProofOfWork = absl::Minutes(10);

// Null if it has its largest.
const Demand* NextSize(const Running& running) {
  const std::vector<Demand>& larger = running.job->spec->larger;
  const auto next = std::ranges::upper_bound(larger, running.attempt().Gpus(),
                                             {}, &Demand::gpus);
  return next == larger.end() ? nullptr : &*next;
}

// The last attempt before this one that the scheduler stopped, or null.
const Attempt* LastStopped(const Job& job) {
  for (const Attempt& attempt : std::views::reverse(job.attempts)) {
    if (attempt.end_time && attempt.start_time && attempt.interruption)
      return &attempt;
  }
  return nullptr;
}

absl::Duration RestartTime(const Job& job) {
  const Attempt& attempt = job.attempts.back();
  const Attempt* stopped = LastStopped(job);
  // A first start also fetches the inputs and builds the environment.
  if (stopped == nullptr) return kLeastRestart;
  return std::max(kLeastRestart,
                  (*stopped->end_time - stopped->interruption->time) +
                      (*attempt.start_time - attempt.place_time));
}

// How often in a row it was stopped and came back at the size that it had.
int FutileResizes(const Job& job) {
  constexpr int kMostCounted = 16;
  int count = 0;
  for (auto before = job.attempts.rbegin() + 1;
       before != job.attempts.rend() && count < kMostCounted &&
       before->IsResized() && before->Gpus() == job.attempts.back().Gpus();
       ++before)
    ++count;
  return count;
}

bool SavesWhenStopped(const Job& job) {
  const Attempt* stopped = LastStopped(job);
  return !job.checkpoints.empty() && stopped != nullptr &&
         stopped->progress_time >= stopped->interruption->time;
}

// When growing will repay the restart, if the job saves nothing more. Infinite
// if it must save first.
absl::Duration RepaidAt(const ClusterState& state, const Running& running,
                        absl::Duration idle_since) {
  const Attempt& attempt = running.attempt();
  const absl::Duration now = state.now.steady;
  const absl::Duration started = now - state.now.Since(*attempt.start_time);
  const absl::Duration wait = kRestartsToWait * RestartTime(*running.job) *
                              (1 << FutileResizes(*running.job));
  const absl::Duration due = std::max(started, idle_since) + wait;
  if (SavesWhenStopped(*running.job))
    return attempt.checkpointed ? due : std::max(due, started + kProofOfWork);
  // Only just after a save is no work lost.
  return attempt.progress_time &&
                 state.now.Since(*attempt.progress_time) <= kLeastRestart
             ? due
             : absl::InfiniteDuration();
}

// Restarting would end the protection that it has earned by waiting.
bool IsCatchingUp(const ClusterState& state, const Running& running) {
  return CaughtUpAt(running) > state.now.steady;
}

}  // namespace

void Resizer::Adopt(const Running& running) {
  if (running.job->spec->IsElastic()) growable_[running.job->id].reset();
}

void Resizer::NoteStart(const Running& running) {
  Adopt(running);
  if (running.job->spec->IsElastic()) started_.push_back(running.job->id);
}

bool Resizer::EnlargeNewJobs(const ClusterState& state, Pass& pass,
                             Policy::Actions& actions) {
  if (started_.empty()) return false;
  std::set<std::pair<int, JobId>> by_size;
  for (const JobId id : std::exchange(started_, {}))
    by_size.emplace(state.running.at(id).attempt().Gpus(), id);
  const IdleRoom room(state, pass);
  bool any = false;
  while (!by_size.empty()) {
    const JobId id = by_size.extract(by_size.begin()).value().second;
    const Running& running = state.running.at(id);
    if (state.stopping.contains(id) || IsCatchingUp(state, running)) continue;
    // Its next size may not divide among the nodes, and a later one may.
    for (const Demand& size : running.job->spec->larger) {
      if (size.gpus <= running.attempt().Gpus()) continue;
      const std::vector<TaskPlacement> placements = room.Place(running, size);
      if (placements.empty()) continue;
      actions.Enlarge(id, AllocationsFor(size, placements));
      by_size.emplace(size.gpus, id);
      any = true;
      break;
    }
  }
  return any;
}

absl::Duration Resizer::GrowRunningJobs(const ClusterState& state, Pass& pass,
                                        Policy::Actions& actions) {
  if (growable_.empty()) return absl::InfiniteDuration();
  if (next_look_ > state.now.steady) return next_look_;
  next_look_ = state.now.steady + kGrowthLookInterval;
  std::erase_if(growable_, [&](const auto& entry) {
    const auto running = state.running.find(entry.first);
    return running == state.running.end() ||
           NextSize(running->second) == nullptr;
  });
  absl::Duration next = absl::InfiniteDuration();
  std::vector<const Running*> resizing;
  std::vector<const Running*> jobs;
  for (const auto& [id, idle_since] : growable_) {
    const Running& running = state.running.at(id);
    if (running.attempt().IsResized()) resizing.push_back(&running);
    if (running.job->State() != JobState::kRunning ||
        !running.job->HasCheckpointed() || running.job->hold)
      continue;
    if (IsCatchingUp(state, running)) {
      next = std::min(next, CaughtUpAt(running));
    } else {
      jobs.push_back(&running);
    }
  }
  std::ranges::stable_sort(jobs, {}, [](const Running* running) {
    return std::pair(-running->job->spec->priority, running->milligpus);
  });
  if (jobs.empty()) return next;
  IdleRoom room(state, pass);
  for (const Running* running : resizing) {
    const Demand& size = *NextSize(*running);
    if (const std::vector<TaskPlacement> placements =
            room.Place(*running, size);
        !placements.empty())
      room.Promise(*running, size, placements);
  }
  for (const Running* running : jobs) {
    std::optional<absl::Duration>& idle_since = growable_.at(running->job->id);
    const Demand& size = *NextSize(*running);
    const std::vector<TaskPlacement> placements = room.Place(*running, size);
    if (placements.empty()) {
      idle_since.reset();
      continue;
    }
    if (!idle_since) idle_since = state.now.steady;
    const absl::Duration due = RepaidAt(state, *running, *idle_since);
    if (due < absl::InfiniteDuration())
      room.Promise(*running, size, placements);
    if (due > state.now.steady) {
      next = std::min(next, due);
      continue;
    }
    actions.Stop(running->job->id, {Interruption::Kind::kResized,
                                    "stopped to grow into idle GPUs"});
  }
  return std::max(next, next_look_);
}

}  // namespace muster::scheduler
