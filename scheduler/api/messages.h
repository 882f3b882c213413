// Jobs and nodes as the public API shows them.

#ifndef MUSTER_SCHEDULER_API_MESSAGES_H_
#define MUSTER_SCHEDULER_API_MESSAGES_H_

#include "muster/v1/job.pb.h"
#include "muster/v1/node.pb.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/job.h"
#include "scheduler/messages/request_messages.h"

namespace muster::scheduler {

// Leaves out what only the core knows: why the job waits, and how many of an
// array's elements run.
v1::Job ToApi(const Job& job);
v1::Node ToApi(const Cluster& cluster, const Node& node);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_MESSAGES_H_
