#ifndef MUSTER_SCHEDULER_CORE_RESTORE_H_
#define MUSTER_SCHEDULER_CORE_RESTORE_H_

#include "scheduler/core/job.h"
#include "scheduler/core/pool.h"

namespace muster::scheduler {

// For a live job of a backup, which may have run to its end since. Processes
// that still run are adopted, but nothing starts until someone releases it.
void DistrustRestoredJob(Job& job);

void DistrustRestoredPool(PoolRecord& pool);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_RESTORE_H_
