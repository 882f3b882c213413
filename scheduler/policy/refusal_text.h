// Puts the policy's refusals into words.

#ifndef MUSTER_SCHEDULER_POLICY_REFUSAL_TEXT_H_
#define MUSTER_SCHEDULER_POLICY_REFUSAL_TEXT_H_

#include <string>
#include <string_view>

#include "scheduler/core/cluster_state.h"
#include "scheduler/policy/limits.h"
#include "scheduler/policy/placement.h"

namespace muster::scheduler {

// "4 GPUs on one node, with 8 CPUs".
std::string DescribeDemand(const Demand& demand);

// "2 nodes lack free GPUs, 1 is offline".
std::string DescribeRefusal(const Refusal& refusal);

// For a demand that a queue's nodes could never meet: what they have, and what
// to ask for instead.
std::string DescribeExcess(const Queue& queue, const Demand& demand);

// Continues a remedy, for a demand that rules nodes out by name.
std::string_view OrAllowOtherNodes(const Demand& demand);

// "the queue vision holds 8 GPUs, and has a ceiling of 8".
std::string DescribeLimit(const Limit& limit, const WaitingJob& waiting_job,
                          JobId array);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_REFUSAL_TEXT_H_
