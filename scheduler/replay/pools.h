#ifndef MUSTER_SCHEDULER_REPLAY_POOLS_H_
#define MUSTER_SCHEDULER_REPLAY_POOLS_H_

#include <map>
#include <string>
#include <vector>

#include "scheduler/core/pool.h"
#include "scheduler/replay/workload.h"

namespace muster::scheduler {

struct PooledNodes {
  std::vector<PoolRecord> pools;
  // For each name of a pool, its place in Workload::nodes.
  std::map<std::string, size_t> places;
};

// A pool for each kind of node. Only labels that a queue or a job asks for tell
// kinds apart.
PooledNodes PoolNodes(const Workload& workload);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_REPLAY_POOLS_H_
