#ifndef MUSTER_SCHEDULER_REPLAY_HISTORY_H_
#define MUSTER_SCHEDULER_REPLAY_HISTORY_H_

#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "muster/v1/job.pb.h"
#include "muster/v1/sharing_service.pb.h"
#include "scheduler/replay/workload.h"

namespace muster::scheduler {

// A cluster as it is set up today, with those of its jobs that ran and have
// ended.
Workload ReadHistory(std::span<const v1::Node> nodes,
                     std::span<const v1::Queue> queues,
                     std::span<const v1::User> users,
                     std::span<const v1::Job> jobs);

// Adds copies of the node named `like`, or without a name of the largest.
absl::Status AddNodes(int count, std::string_view like, Workload& workload);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_REPLAY_HISTORY_H_
