#include "scheduler/messages/request_messages.h"

#include "common/rpc/time_messages.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {

Gpu FromApi(const v1::Gpu& gpu) {
  return {gpu.index(), gpu.uuid(),
          gpu.model(), gpu.memory_bytes(),
          gpu.fake(),  {gpu.nvlinks().begin(), gpu.nvlinks().end()}};
}

QueueRecord FromApi(const v1::Queue& queue) {
  QueueRecord record = {
      .name = queue.name(),
      .node_labels = {queue.node_labels().begin(), queue.node_labels().end()},
      .default_time_limit = FromMessage(queue.default_time_limit()),
      .max_time_limit = FromMessage(queue.max_time_limit())};
  if (queue.has_gpus()) record.gpus = queue.gpus();
  if (queue.has_max_gpus()) record.max_gpus = queue.max_gpus();
  return record;
}

UserLimits FromApi(const v1::User& user) {
  UserLimits limits;
  if (user.has_max_gpus()) limits.max_gpus = user.max_gpus();
  if (user.has_max_jobs()) limits.max_jobs = user.max_jobs();
  if (user.has_max_priority()) limits.max_priority = user.max_priority();
  return limits;
}

void Fill(const Gpu& gpu, v1::Gpu& out) {
  out.set_index(gpu.index);
  out.set_uuid(gpu.uuid);
  out.set_model(gpu.model);
  out.set_memory_bytes(gpu.memory_bytes);
  out.set_fake(gpu.fake);
  out.mutable_nvlinks()->Assign(gpu.nvlinks.begin(), gpu.nvlinks.end());
}

void Fill(const QueueRecord& queue, v1::Queue& out) {
  out.set_name(queue.name);
  if (queue.gpus) out.set_gpus(*queue.gpus);
  if (queue.max_gpus) out.set_max_gpus(*queue.max_gpus);
  out.mutable_node_labels()->insert(queue.node_labels.begin(),
                                    queue.node_labels.end());
  if (queue.default_time_limit > absl::ZeroDuration())
    *out.mutable_default_time_limit() = ToMessage(queue.default_time_limit);
  if (queue.max_time_limit > absl::ZeroDuration())
    *out.mutable_max_time_limit() = ToMessage(queue.max_time_limit);
}

void Fill(const UserLimits& limits, v1::User& out) {
  if (limits.max_gpus) out.set_max_gpus(*limits.max_gpus);
  if (limits.max_jobs) out.set_max_jobs(*limits.max_jobs);
  if (limits.max_priority) out.set_max_priority(*limits.max_priority);
}

}  // namespace muster::scheduler
