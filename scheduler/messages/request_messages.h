// Between the core's types and the public API's, for what goes both ways.
// Replays use it too, so it needs no gRPC.

#ifndef MUSTER_SCHEDULER_MESSAGES_REQUEST_MESSAGES_H_
#define MUSTER_SCHEDULER_MESSAGES_REQUEST_MESSAGES_H_

#include <cmath>

#include "muster/v1/job.pb.h"
#include "muster/v1/sharing_service.pb.h"
#include "scheduler/core/accounts.h"
#include "scheduler/core/node.h"

namespace muster::scheduler {

// CPUs or GPUs, which the core counts in thousandths.
inline double FromThousandths(int64_t amount) {
  return static_cast<double>(amount) / 1000;
}
inline int64_t ToThousandths(double amount) {
  return std::llround(amount * 1000);
}

// `spec` must have passed CompleteJobSpec.
JobSpec FromApi(const v1::JobSpec& spec);
Gpu FromApi(const v1::Gpu& gpu);
QueueRecord FromApi(const v1::Queue& queue);
UserLimits FromApi(const v1::User& user);

void Fill(const JobSpec& spec, v1::JobSpec& out);
void Fill(const Input& input, v1::Input& out);
void Fill(const Gpu& gpu, v1::Gpu& out);
void Fill(const QueueRecord& queue, v1::Queue& out);
void Fill(const UserLimits& limits, v1::User& out);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_MESSAGES_REQUEST_MESSAGES_H_
