// Between the core's types and the public API's, for what goes both ways.
// Replays use it too, so it needs no gRPC.

#ifndef MUSTER_SCHEDULER_MESSAGES_REQUEST_MESSAGES_H_
#define MUSTER_SCHEDULER_MESSAGES_REQUEST_MESSAGES_H_

#include <cmath>

#include "muster/v1/job.pb.h"
#include "muster/v1/sharing_service.pb.h"
#include "scheduler/core/account.h"
#include "scheduler/core/node.h"

namespace muster::scheduler {

Gpu FromApi(const v1::Gpu& gpu);
QueueRecord FromApi(const v1::Queue& queue);
UserLimits FromApi(const v1::User& user);

void Fill(const Gpu& gpu, v1::Gpu& out);
void Fill(const QueueRecord& queue, v1::Queue& out);
void Fill(const UserLimits& limits, v1::User& out);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_MESSAGES_REQUEST_MESSAGES_H_
