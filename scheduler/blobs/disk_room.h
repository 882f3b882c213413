#ifndef MUSTER_SCHEDULER_BLOBS_DISK_ROOM_H_
#define MUSTER_SCHEDULER_BLOBS_DISK_ROOM_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "common/base/file.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {

// RESOURCE_EXHAUSTED when the disk is nearly full. Blobs and logs stop here, so
// that the database, which shares the disk, can still commit.
absl::Status CheckDiskReserve(const Path& directory, int64_t wanted_bytes = 0);

// Shares out what is left of the scheduler's disk. A large transfer is refused
// whole, and early enough that small ones still fit. Safe for any number of
// threads.
class DiskRoom {
 public:
  // `on_refusal` gets the job whose files do not fit, if they are a job's, and
  // must not block.
  DiskRoom(Path disk, std::function<void(JobId)> on_refusal)
      : disk_(std::move(disk)), on_refusal_(std::move(on_refusal)) {}

  // Keeps this much for the sender, for as long as its bytes keep coming.
  absl::Status Reserve(const std::string& sender, JobId job, int64_t bytes);
  // For bytes that have come, of a transfer that has had `total_bytes` with
  // them.
  absl::Status Take(const std::string& sender, JobId job, int64_t bytes,
                    int64_t total_bytes);
  absl::Status CheckReserve() const { return CheckDiskReserve(disk_); }
  // Those that were refused within the last minute, and not since let in.
  std::vector<JobId> WaitingJobs() const;

 private:
  struct Reservation {
    int64_t bytes = 0;
    absl::Time last_use;  // By the steady clock.
  };

  absl::Status Admit(JobId job, int64_t bytes, int64_t total_bytes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Path disk_;
  const std::function<void(JobId)> on_refusal_;
  mutable absl::Mutex mutex_;
  std::map<std::string, Reservation> reservations_ ABSL_GUARDED_BY(mutex_);
  std::map<JobId, absl::Time> refusals_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_BLOBS_DISK_ROOM_H_
