#include "scheduler/core/job.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace muster::scheduler {

Phase Attempt::SlowestPhase() const {
  Phase slowest = Phase::kFinished;
  for (const Task& task : tasks) slowest = std::min(slowest, task.status.phase);
  return slowest;
}

const Task* Attempt::Culprit() const {
  const auto order = [](const Task& task) {
    const Failure& failure = *task.status.failure;
    return std::tuple(failure.kind != FailureKind::kLost,
                      failure.kind == FailureKind::kOutputsLost, failure.time);
  };
  const Task* culprit = nullptr;
  for (const Task& task : tasks) {
    if (task.status.failure &&
        (culprit == nullptr || order(task) < order(*culprit)))
      culprit = &task;
  }
  return culprit;
}

JobState Job::State() const {
  if (end_time) {
    if (cancellation) return JobState::kCancelled;
    return attempts.back().Culprit() == nullptr ? JobState::kSucceeded
                                                : JobState::kFailed;
  }
  const Attempt* attempt = LiveAttempt();
  if (attempt == nullptr) return JobState::kQueued;
  if (attempt->goal == Goal::kStop || attempt->SlowestPhase() >= Phase::kExited)
    return JobState::kStopping;
  return attempt->start_time ? JobState::kRunning : JobState::kStarting;
}

const Attempt* Job::LiveAttempt() const {
  return attempts.empty() || attempts.back().end_time ? nullptr
                                                      : &attempts.back();
}

Attempt* Job::LiveAttempt() {
  return const_cast<Attempt*>(std::as_const(*this).LiveAttempt());
}

}  // namespace muster::scheduler
