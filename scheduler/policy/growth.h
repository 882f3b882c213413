// Which nodes the waiting jobs need from the pools.

#ifndef MUSTER_SCHEDULER_POLICY_GROWTH_H_
#define MUSTER_SCHEDULER_POLICY_GROWTH_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "scheduler/policy/pass.h"
#include "scheduler/policy/waiting_lines.h"

namespace muster::scheduler {

struct Growth {
  std::vector<const Slot*> to_start;
  // For each job that will start once some nodes have, those nodes.
  std::map<JobId, std::vector<std::string>> awaited;
  // All nodes of those jobs, also the ones that are there already.
  std::set<std::string, std::less<>> counted_on;
  int64_t effort = 0;  // How many jobs and nodes were looked at.
};

// Places the jobs that `pass` left waiting, in their order and within their
// limits, on what is free and what is starting. A job that does not fit gets
// all the nodes that it lacks or none, from the pool where they cost least.
Growth PlanGrowth(const ClusterState& state, const WaitingLines& lines,
                  const WorkloadMix& mix, Pass& pass);

// In the order in which to try them.
std::vector<const Slot*> FreeSlotsOf(const Pool& pool);

// Whether a task of the job could run on the node, were that there and empty.
bool CouldUse(const Queue& queue, const Demand& demand, const Slot& slot);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_GROWTH_H_
