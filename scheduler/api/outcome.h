// Says why an attempt or a job stops or ended.

#ifndef MUSTER_SCHEDULER_API_OUTCOME_H_
#define MUSTER_SCHEDULER_API_OUTCOME_H_

#include <optional>
#include <string>

#include "muster/v1/job.pb.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {

struct Outcome {
  v1::Reason reason = v1::REASON_UNSPECIFIED;
  std::string words;
  std::optional<int> exit_code;
  // What to do about it, if there is something to say.
  std::string advice;
  // The options of a `muster rerun` that may go better. Unset if none would.
  std::optional<std::string> rerun_with;
};

// Of a process that Muster did not kill.
Outcome OutcomeOfSignal(int number);
// Empty while it starts or runs.
Outcome OutcomeOf(const Job& job, const Attempt& attempt);
// Empty for a job that waits, starts or runs, unless it has stalled.
Outcome OutcomeOf(const Job& job);

// The task whose failure ended the attempt, or null.
const Task* TaskAtFault(const Attempt& attempt);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_OUTCOME_H_
