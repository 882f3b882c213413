#ifndef MUSTER_SCHEDULER_RETENTION_COLLECTOR_H_
#define MUSTER_SCHEDULER_RETENTION_COLLECTOR_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/blobs/save_store.h"
#include "scheduler/blobs/uploads.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/store/catalog.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

// Deletes the files of jobs that have expired, and the blobs that nothing uses,
// beside all other work. Safe for any number of threads.
class Collector {
 public:
  // As muster.v1.CollectGarbageRequest and its response.
  struct Request {
    std::optional<absl::Duration> older_than;
    bool recent = false;
    bool dry_run = false;
    // With `recent`: an upload that broke off is spared for the usual day.
    bool spares_abandoned = false;
  };
  struct Result {
    int64_t freed_bytes = 0;
    int64_t expired_jobs = 0;
    int64_t spared_bytes = 0;
  };

  struct Stores {
    Store& store;
    Catalog& catalog;
    JobFiles& files;
    SaveStore& saves;
    const LogStore& logs;
    Uploads& uploads;
  };

  // No collection runs while one of these exists.
  class Pause {
   public:
    explicit Pause(Collector& collector) : lock_(collector.mutex_) {}

   private:
    absl::ReaderMutexLock lock_;
  };

  // `retention` may be infinite.
  Collector(Stores stores, absl::Duration retention)
      : stores_(stores), retention_(retention) {}

  absl::StatusOr<Result> Collect(Request request);

  // Collects now and then. The collector must last as long as the process.
  void StartSchedule();
  // Has the schedule collect soon, since the disk is full.
  void Hurry();

 private:
  const Stores stores_;
  const absl::Duration retention_;
  absl::Mutex mutex_;
  absl::Mutex schedule_mutex_;
  bool is_hurried_ ABSL_GUARDED_BY(schedule_mutex_) = false;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_RETENTION_COLLECTOR_H_
