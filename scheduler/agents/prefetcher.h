#ifndef MUSTER_SCHEDULER_AGENTS_PREFETCHER_H_
#define MUSTER_SCHEDULER_AGENTS_PREFETCHER_H_

#include <atomic>
#include <cstdint>

#include "scheduler/agents/agent_hub.h"
#include "scheduler/engine/engine.h"

namespace muster::scheduler {

// From now on, tells nodes the inputs of the jobs that are next in line for
// them. It looks when `revision` has changed. All must last as long as the
// process.
void StartPrefetching(Engine& engine, AgentHub& hub,
                      const std::atomic<int64_t>& revision);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AGENTS_PREFETCHER_H_
