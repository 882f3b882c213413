// Between the core's types and the agent protocol's messages.

#ifndef MUSTER_SCHEDULER_AGENTS_MESSAGES_H_
#define MUSTER_SCHEDULER_AGENTS_MESSAGES_H_

#include "absl/status/statusor.h"
#include "muster/agent/v1/agent.pb.h"
#include "scheduler/core/cluster.h"

namespace muster::scheduler {

namespace wire = agent::v1;

TaskId FromWire(const wire::TaskId& id);
absl::StatusOr<NodeInfo> FromWire(const wire::Hello& hello);
Health FromWire(const wire::Health& health);
absl::StatusOr<TaskReport> FromWire(const wire::TaskReport& report);
// From a stream's first message.
absl::StatusOr<Registration> RegistrationOf(const wire::AttachRequest& request);

wire::AttachResponse ToWire(const Orders& orders, int64_t log_limit_bytes);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AGENTS_MESSAGES_H_
