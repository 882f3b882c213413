#include "scheduler/core/attempt_result.h"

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

RetryDecision RequeueUpTo(int limit, const Job& job, Cause cause) {
  if (job.spec->message.no_requeue()) return RetryDecision::kEnd;
  return FruitlessAttempts(job, cause) > limit ? RetryDecision::kGiveUp
                                               : RetryDecision::kRequeue;
}

}  // namespace

const Task* FirstFailedTask(const Attempt& attempt) {
  const auto order = [](const Task& task) {
    return std::pair(Precedence(task.status.failure->kind),
                     task.status.failure->time);
  };
  const Task* failed_task = nullptr;
  for (const Task& task : attempt.tasks) {
    if (task.status.failure &&
        (failed_task == nullptr || order(task) < order(*failed_task)))
      failed_task = &task;
  }
  return failed_task;
}

Cause CauseOf(const Attempt& attempt) {
  // A job that finished before the order to stop reached it must not run twice.

  if (attempt.interruption && !attempt.HasCompleted()) {
    return attempt.interruption->kind == Interruption::Kind::kGpuFault
               ? Cause::kNodeFault
               : Cause::kInterrupted;
  }
  const Task* failed_task = FirstFailedTask(attempt);
  return failed_task == nullptr
             ? Cause::kCompleted
             : CauseOfFailure(attempt, *failed_task->status.failure);
}

int ExitCodeOf(const Attempt& attempt) {
  if (attempt.interruption && !attempt.HasCompleted()) return kExitMusterFailed;
  const Task* failed_task = FirstFailedTask(attempt);
  return failed_task == nullptr ? 0 : failed_task->status.failure->exit_code;
}

RetryDecision RetryDecisionOf(const Job& job) {
  const Attempt& attempt = job.attempts.back();
  switch (const Cause cause = CauseOf(attempt)) {
    case Cause::kCompleted:
    case Cause::kTimeLimit:
      break;
    case Cause::kOwnFailure:
      if (attempt.falls_back) return RetryDecision::kRequeue;
      return RetriesUsed(job, attempt.number - 1) <
                         job.spec->message.retries() &&
                     std::ranges::count(job.spec->message.no_retry_on(),
                                        ExitCodeOf(attempt)) == 0
                 ? RetryDecision::kRetry
                 : RetryDecision::kEnd;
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
                 ? RetryDecision::kEnd
                 : RetryDecision::kRequeue;
  }
  return RetryDecision::kEnd;
}

int RetriesUsed(const Job& job, int attempt_number) {
  return static_cast<int>(std::ranges::count(
      job.attempts.begin(), job.attempts.begin() + attempt_number,
      RetryDecision::kRetry, &Attempt::retry_decision));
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
