// Puts into words what the pools do for a waiting job, and what they cannot.

#ifndef MUSTER_SCHEDULER_POLICY_POOL_TEXT_H_
#define MUSTER_SCHEDULER_POLICY_POOL_TEXT_H_

#include <span>
#include <string>
#include <vector>

#include "scheduler/policy/waiting_job.h"

namespace muster::scheduler {

// One whose nodes the job could use, and which has failed to start them. It may
// be null.
const Pool* FailingPoolFor(const ClusterState& state,
                           const WaitingJob& waiting_job);
std::string DescribeFailure(const Pool& pool);

std::string DescribeAwaitedNodes(const ClusterState& state,
                                 std::span<const std::string> nodes);

// A sentence for each pool of the job's queue, on why it starts nothing.
std::vector<std::string> DescribePoolsFor(const ClusterState& state,
                                          const WaitingJob& waiting_job);

// For a demand that the group could not meet with every pool at its maximum.
std::string DescribeExcessOverPools(const NodeGroup& group,
                                    const Demand& demand);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_POOL_TEXT_H_
