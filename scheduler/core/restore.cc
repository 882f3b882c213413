#include "scheduler/core/restore.h"

#include <algorithm>

namespace muster::scheduler {

void DistrustRestoredJob(Job& job) {
  if (!job.hold)
    job.hold =
        "held since a backup was restored, as it may have run after that "
        "backup was made";
  Attempt* attempt = job.LiveAttempt();
  if (attempt == nullptr) return;
  if (attempt->goal == Goal::kPrepare) {
    attempt->interruption = {Interruption::Kind::kHeld, *job.hold};
    attempt->goal = Goal::kStop;
    return;
  }
  // An agent that lacks such a task then counts as having lost it, and is not
  // sent it again.
  for (Task& task : attempt->tasks)
    task.status.phase = std::max(task.status.phase, Phase::kRunning);
}

void DistrustRestoredPool(PoolRecord& pool) {
  if (pool.scripts.empty()) return;  // Its machines are this one's own.
  pool.suspended = true;
  pool.error =
      "a backup was restored, so it leaves all machines alone; if no other "
      "copy of this cluster runs, resume it with `muster pools set " +
      pool.name + "`";
}

}  // namespace muster::scheduler
