// When the parts that a job's tasks offer make a save, and which save an
// attempt starts from.
//
// A part that has changed opens a round, in which every task says whether its
// files are at rest. Once all have said so in one round, there was a moment at
// which the parts were what the nodes had, with no checkpoint under way.

#ifndef MUSTER_SCHEDULER_CORE_SAVES_H_
#define MUSTER_SCHEDULER_CORE_SAVES_H_

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {

// Takes a live task's part, and makes the job's next save if that completes
// one. `is_away` tells of a task whose node cannot answer.
void TakePart(Job& job, int node_rank, Part part, absl::Time now,
              absl::FunctionRef<bool(const Task&)> is_away);

// Whether the job's last attempt, which has ended, may have failed since the
// save that it started from holds half a checkpoint.
bool DoubtsItsSave(const Job& job);

// Chooses the save for the attempt that follows the job's last.
void ChooseNextSave(Job& job);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_SAVES_H_
