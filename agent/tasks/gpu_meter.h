#ifndef MUSTER_AGENT_TASKS_GPU_METER_H_
#define MUSTER_AGENT_TASKS_GPU_METER_H_

#include <chrono>
#include <cstdint>
#include <utility>
#include <vector>

#include "agent/supervisor/task_directory.h"
#include "agent/tasks/node_context.h"

namespace muster::agent {

// Adds the readings of a task's GPUs to its usage log.
class GpuMeter {
 public:
  GpuMeter(HealthMonitor& health, std::vector<api::Gpu> gpus)
      : health_(health),
        gpus_(std::move(gpus)),
        round_(health.LastReadings().round) {}

  void RecordIfDue(const TaskDirectory& directory);

 private:
  using Clock = std::chrono::steady_clock;

  HealthMonitor& health_;
  const std::vector<api::Gpu> gpus_;
  int64_t round_;
  const Clock::time_point start_ = Clock::now();
  Clock::time_point due_ = start_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_GPU_METER_H_
