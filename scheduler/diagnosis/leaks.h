#ifndef MUSTER_SCHEDULER_DIAGNOSIS_LEAKS_H_
#define MUSTER_SCHEDULER_DIAGNOSIS_LEAKS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/core/job.h"
#include "scheduler/logs/log_store.h"

namespace muster::scheduler {

struct MemoryReading {
  int64_t second = 0;
  double bytes = 0;
};

// In bytes a second. Unset unless the memory has grown to the end, and
// steadily: a program that loads its data grows fast and then stays.
std::optional<double> SteadyGrowth(const std::vector<MemoryReading>& readings);

struct Leaks {
  // Sentences, or empty.
  std::string in_main_memory;
  std::string in_gpu_memory;
};

// From the readings of the attempt's tasks.
absl::StatusOr<Leaks> FindLeaks(const LogStore& logs, JobId job,
                                const Attempt& attempt);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_DIAGNOSIS_LEAKS_H_
