// Why an attempt ended, and what follows from that for its job.

#ifndef MUSTER_SCHEDULER_CORE_ATTEMPT_RESULT_H_
#define MUSTER_SCHEDULER_CORE_ATTEMPT_RESULT_H_

#include <cstdint>

#include "absl/time/time.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {

// Without a new checkpoint, a job is requeued for the same cause this many
// times in a row, and then fails: it may well be what breaks its nodes.
inline constexpr int kMaxFruitlessRequeues = 20;
inline constexpr int kMaxFruitlessNodeFaults = 4;
inline constexpr int kMaxFruitlessHangs = 2;

enum class Cause : uint8_t {
  kCompleted,
  kOwnFailure,
  kTimeLimit,
  kHung,
  kAskedToResume,
  kNodeLost,
  kNodeFault,
  kInterrupted,
};

// The task whose failure came first, or null. A lost task or a limit outranks
// the exits that it caused in its peers; otherwise the nodes' clocks decide,
// and lost outputs count only if nothing else failed.
const Task* FirstFailedTask(const Attempt& attempt);

// For an attempt that stops or has ended; final once it has ended.
Cause CauseOf(const Attempt& attempt);

// For an attempt that has ended.
int ExitCodeOf(const Attempt& attempt);

// What follows the job's last attempt, unless the job was cancelled.
RetryDecision RetryDecisionOf(const Job& job);

// How many retries the job has used, up to and including that attempt.
int RetriesUsed(const Job& job, int attempt_number);

// Whether it ended within a minute of its start, and left no checkpoint.
bool WasFutile(const Attempt& attempt);

// The pause before the next attempt: none after one futile attempt, 2 s after
// two in a row, and then doubling, up to 5 minutes.
absl::Duration BackoffOf(const Job& job);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_ATTEMPT_RESULT_H_
