#ifndef MUSTER_AGENT_SUPERVISOR_USAGE_METER_H_
#define MUSTER_AGENT_SUPERVISOR_USAGE_METER_H_

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <span>
#include <string_view>

#include "agent/supervisor/process_tree.h"
#include "agent/supervisor/task_directory.h"

namespace muster::agent {

// The sum of the numbers that follow these keys at the starts of lines.
int64_t SumOf(const Path& file, std::initializer_list<std::string_view> keys);

// The memory of these processes, less the mapped files, which the kernel can
// drop. Only a result above `enough` is exact, since that costs more.
int64_t UsedBytes(std::span<const pid_t> pids, int64_t enough);

// Records the CPUs and the memory that this process's descendants use, in all
// and for each rank.
class UsageMeter {
 public:
  using Clock = std::chrono::steady_clock;

  Clock::time_point due() const { return due_; }
  void Read(const TaskDirectory& directory, std::span<const pid_t> pids,
            std::span<const RankedProcess> ranks);

  // For when all descendants have been reaped.
  void AddTotals(Progress& progress) const;

 private:
  const Clock::time_point start_ = Clock::now();
  Clock::time_point due_ = start_ + UsageInterval({});
  Clock::time_point last_reading_ = start_;
  double cpu_seconds_ = 0;
  std::map<int, double> cpu_seconds_by_rank_;
  int64_t peak_memory_bytes_ = 0;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_USAGE_METER_H_
