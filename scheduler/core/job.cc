#include "scheduler/core/job.h"

#include <algorithm>
#include <utility>

#include "scheduler/core/verdict.h"

namespace muster::scheduler {

Phase Attempt::SlowestPhase() const {
  Phase slowest = Phase::kFinished;
  for (const Task& task : tasks) slowest = std::min(slowest, task.status.phase);
  return slowest;
}

bool Attempt::IsIncomplete() const {
  return std::ranges::any_of(
      tasks, [](const Task& task) { return task.status.incomplete; });
}

bool Attempt::HasCompleted() const {
  return std::ranges::all_of(
      tasks, [](const Task& task) { return task.status.completed; });
}

JobState Job::State() const {
  if (end_time) {
    if (cancellation) return JobState::kCancelled;
    return CauseOf(attempts.back()) == Cause::kCompleted ? JobState::kSucceeded
                                                         : JobState::kFailed;
  }
  const Attempt* attempt = LiveAttempt();
  if (attempt == nullptr) return JobState::kQueued;
  if (attempt->goal == Goal::kStop || attempt->SlowestPhase() >= Phase::kExited)
    return JobState::kStopping;
  return attempt->start_time ? JobState::kRunning : JobState::kStarting;
}

bool Job::IsCancelled() const {
  if (!cancellation || end_time) return cancellation.has_value();
  const std::optional<Interruption>& interruption =
      attempts.back().interruption;
  return interruption && interruption->kind == Interruption::Kind::kCancelled;
}

bool Job::HasLiveTask(TaskId task) const {
  const Attempt* attempt = LiveAttempt();
  return attempt != nullptr && attempt->number == task.attempt &&
         task.node_rank >= 0 && task.node_rank < std::ssize(attempt->tasks) &&
         !attempt->tasks[task.node_rank].IsFinished();
}

const Attempt* Job::LiveAttempt() const {
  return attempts.empty() || attempts.back().end_time ? nullptr
                                                      : &attempts.back();
}

Attempt* Job::LiveAttempt() {
  return const_cast<Attempt*>(std::as_const(*this).LiveAttempt());
}

}  // namespace muster::scheduler
