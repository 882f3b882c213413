#include "agent/tasks/gpu_meter.h"

#include <map>
#include <string>

#include "absl/strings/str_cat.h"

namespace muster::agent {

void GpuMeter::RecordIfDue(const TaskDirectory& directory) {
  const Clock::time_point now = Clock::now();
  if (gpus_.empty() || now < due_) return;
  const HealthMonitor::Readings last = health_.LastReadings();
  if (std::exchange(round_, last.round) == last.round) return;
  std::map<std::string, double> readings;
  for (const api::Gpu& gpu : gpus_) {
    const auto reading = last.gpus.find(gpu.uuid());
    if (reading == last.gpus.end()) continue;
    readings[absl::StrCat("gpu", gpu.index())] = reading->second.utilization;
    readings[absl::StrCat("gpu", gpu.index(), "_memory_bytes")] =
        static_cast<double>(reading->second.memory_bytes);
  }
  if (!readings.empty()) directory.RecordUsage(readings);
  due_ = now + UsageInterval(now - start_);
}

}  // namespace muster::agent
