#ifndef MUSTER_SCHEDULER_API_USE_HISTORY_H_
#define MUSTER_SCHEDULER_API_USE_HISTORY_H_

#include <map>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "muster/v1/cluster_service.pb.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

// Adds up what the stored attempts held, and keeps each answer for long enough
// that this takes a small part of one core. Safe for any number of threads.
class UseHistory {
 public:
  explicit UseHistory(Store& store) : store_(store) {}

  absl::StatusOr<v1::GetUseHistoryResponse> Get(
      const v1::GetUseHistoryRequest& request);

 private:
  struct Answer {
    v1::GetUseHistoryResponse response;
    absl::Time stale_time;
  };

  Store& store_;
  absl::Mutex mutex_;
  std::map<absl::Duration, Answer> answers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_USE_HISTORY_H_
