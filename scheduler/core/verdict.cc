#include "scheduler/core/verdict.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "common/base/exit_codes.h"

namespace muster::scheduler {
namespace {

constexpr absl::Duration kFutileRun = absl::Minutes(1);
constexpr absl::Duration kLongestBackoff = absl::Minutes(5);

int Precedence(FailureKind kind) {
  switch (kind) {
    case FailureKind::kLost:
      return 0;
    case FailureKind::kTimeLimit:
    case FailureKind::kOutOfMemory:
      return 1;
    case FailureKind::kOutputsLost:
      return 3;
    default:
      return 2;
  }
}

bool HasSavedWork(const Attempt& attempt) {
  return attempt.checkpointed || attempt.resumed_from || attempt.restored ||
         std::ranges::any_of(attempt.tasks, [](const Task& task) {
           return task.saved_version > 0;
         });
}

Cause CauseOfFailure(const Attempt& attempt, const Failure& failure) {
  switch (failure.kind) {
    case FailureKind::kLost:
      return Cause::kNodeLost;
    case FailureKind::kNodeFault:
      return Cause::kNodeFault;
    case FailureKind::kTimeLimit:
      return Cause::kTimeLimit;
    case FailureKind::kHung:
      return Cause::kHung;
    default:
      return failure.exit_code == kExitToResume && HasSavedWork(attempt)
                 ? Cause::kAskedToResume
                 : Cause::kOwnFailure;
  }
}

// How many attempts have ended for this cause since the last checkpoint.
int FruitlessAttempts(const Job& job, Cause cause) {
  int count = 0;
  for (const Attempt& attempt : std::views::reverse(job.attempts)) {
    if (attempt.checkpointed) break;
    if (CauseOf(attempt) == cause) ++count;
  }
  return count;
}

Sequel RequeueUpTo(int limit, const Job& job, Cause cause) {
  if (job.spec->message.no_requeue()) return Sequel::kEnd;
  return FruitlessAttempts(job, cause) > limit ? Sequel::kGiveUp
                                               : Sequel::kRequeue;
}

}  // namespace

const Task* CulpritOf(const Attempt& attempt) {
  const auto order = [](const Task& task) {
    return std::pair(Precedence(task.status.failure->kind),
                     task.status.failure->time);
  };
  const Task* culprit = nullptr;
  for (const Task& task : attempt.tasks) {
    if (task.status.failure &&
        (culprit == nullptr || order(task) < order(*culprit)))
      culprit = &task;
  }
  return culprit;
}

Cause CauseOf(const Attempt& attempt) {
  // A job that finished before the order to stop reached it must not run twice.

  if (attempt.interruption && !attempt.HasCompleted()) {
    return attempt.interruption->kind == Interruption::Kind::kGpuFault
               ? Cause::kNodeFault
               : Cause::kInterrupted;
  }
  const Task* culprit = CulpritOf(attempt);
  return culprit == nullptr ? Cause::kCompleted
                            : CauseOfFailure(attempt, *culprit->status.failure);
}

int ExitCodeOf(const Attempt& attempt) {
  if (attempt.interruption && !attempt.HasCompleted()) return kExitMusterFailed;
  const Task* culprit = CulpritOf(attempt);
  return culprit == nullptr ? 0 : culprit->status.failure->exit_code;
}

Sequel SequelOf(const Job& job) {
  const Attempt& attempt = job.attempts.back();
  switch (const Cause cause = CauseOf(attempt)) {
    case Cause::kCompleted:
    case Cause::kTimeLimit:
      break;
    case Cause::kOwnFailure:
      if (attempt.falls_back) return Sequel::kRequeue;
      return RetriesUsed(job, attempt.number - 1) <
                         job.spec->message.retries() &&
                     std::ranges::count(job.spec->message.no_retry_on(),
                                        ExitCodeOf(attempt)) == 0
                 ? Sequel::kRetry
                 : Sequel::kEnd;
    case Cause::kHung:
      return RequeueUpTo(kMaxFruitlessHangs, job, cause);
    case Cause::kNodeFault:
      return RequeueUpTo(kMaxFruitlessNodeFaults, job, cause);
    case Cause::kAskedToResume:
    case Cause::kNodeLost:
      return RequeueUpTo(kMaxFruitlessRequeues, job, cause);
    case Cause::kInterrupted:
      return job.spec->message.no_requeue() &&
                     attempt.interruption->kind != Interruption::Kind::kHeld
                 ? Sequel::kEnd
                 : Sequel::kRequeue;
  }
  return Sequel::kEnd;
}

int RetriesUsed(const Job& job, int attempt_number) {
  return static_cast<int>(std::ranges::count(
      job.attempts.begin(), job.attempts.begin() + attempt_number,
      Sequel::kRetry, &Attempt::sequel));
}

bool WasFutile(const Attempt& attempt) {
  return !attempt.checkpointed &&
         (!attempt.start_time ||
          *attempt.end_time - *attempt.start_time < kFutileRun);
}

absl::Duration BackoffOf(const Job& job) {
  int futile = 0;
  for (const Attempt& attempt : std::views::reverse(job.attempts)) {
    const Cause cause = CauseOf(attempt);
    if (!WasFutile(attempt) ||
        (cause != Cause::kOwnFailure && cause != Cause::kNodeFault))
      break;
    ++futile;
  }
  if (futile < 2) return absl::ZeroDuration();
  return std::min(absl::Seconds(1 << std::min(futile - 1, 20)),
                  kLongestBackoff);
}

}  // namespace muster::scheduler
