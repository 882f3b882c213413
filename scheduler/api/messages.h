// Between the core's types and the public API's messages.

#ifndef MUSTER_SCHEDULER_API_MESSAGES_H_
#define MUSTER_SCHEDULER_API_MESSAGES_H_

#include "muster/v1/job.pb.h"
#include "muster/v1/node.pb.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {

// `spec` must have passed CompleteJobSpec.
JobSpec FromApi(const v1::JobSpec& spec);

// Leaves the reason of a waiting job empty: only the policy knows it.
v1::Job ToApi(const Job& job);
v1::Node ToApi(const Cluster& cluster, const Node& node);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_MESSAGES_H_
