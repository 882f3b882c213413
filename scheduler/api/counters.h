#ifndef MUSTER_SCHEDULER_API_COUNTERS_H_
#define MUSTER_SCHEDULER_API_COUNTERS_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {

// What has happened since the scheduler started. Safe for any number of
// threads.
class Counters {
 public:
  struct Calls {
    int64_t count = 0;
    absl::Duration time;
  };
  struct Counts {
    // By the method's last part, and the status.
    std::map<std::pair<std::string_view, absl::StatusCode>, Calls> calls;
    std::map<absl::StatusCode, int64_t> refusals;
    std::map<JobState, int64_t> endings;
  };

  // `method` must last as long as the process.
  void CountCall(std::string_view method, absl::StatusCode code,
                 absl::Duration time) {
    const absl::MutexLock lock(mutex_);
    Calls& calls = counts_.calls[{method, code}];
    ++calls.count;
    calls.time += time;
  }
  // Of a call that reached no service.
  void CountRefusal(absl::StatusCode code) {
    const absl::MutexLock lock(mutex_);
    ++counts_.refusals[code];
  }
  void CountEnding(JobState state) {
    const absl::MutexLock lock(mutex_);
    ++counts_.endings[state];
  }

  Counts Read() const {
    const absl::MutexLock lock(mutex_);
    return counts_;
  }

 private:
  mutable absl::Mutex mutex_;
  Counts counts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_COUNTERS_H_
