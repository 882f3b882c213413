#ifndef MUSTER_SCHEDULER_BLOBS_CHECKPOINT_STORE_H_
#define MUSTER_SCHEDULER_BLOBS_CHECKPOINT_STORE_H_

#include <array>
#include <map>
#include <set>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/files/blob_store.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {

// The checkpoints' blobs, in ROOT/<job>/. Each job has a store to itself, so
// that dropping its old checkpoints needs no look at any other job. Safe for
// any number of threads.
class CheckpointStore {
 public:
  // While one exists, no blob of that job is removed, or of any without one.
  class Pin {
   public:
    explicit Pin(CheckpointStore& store, JobId job = kEveryJob);
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;
    ~Pin();

   private:
    CheckpointStore& store_;
    JobId job_;
  };

  // `root` must be on the file system of `neighbour`.
  CheckpointStore(Path root, BlobStore neighbour)
      : root_(std::move(root)), neighbour_(std::move(neighbour)) {}

  BlobStore BlobsOf(JobId job) const;

  // Checks that the checkpoint's blobs are all here, and gives it its size. Has
  // `record` store it, which returns the job as it then is. Removes the blobs
  // that this job no longer names. UNAVAILABLE if some must be uploaded again.
  absl::Status Commit(
      Checkpoint checkpoint,
      absl::FunctionRef<absl::StatusOr<Job>(const Checkpoint&)> record);

 private:
  static constexpr JobId kEveryJob = {};

  absl::Mutex& LockOf(JobId job) {
    return job_locks_[static_cast<size_t>(job) % job_locks_.size()];
  }
  // Prunes the job if it is due and not pinned. Needs the job's lock.
  void PruneIfDue(JobId id);
  absl::Status Prune(const Job& job) const;

  const Path root_;
  const BlobStore neighbour_;
  absl::Mutex mutex_;
  std::multiset<JobId> pins_ ABSL_GUARDED_BY(mutex_);
  std::map<JobId, Job> due_ ABSL_GUARDED_BY(mutex_);
  std::array<absl::Mutex, 16> job_locks_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_BLOBS_CHECKPOINT_STORE_H_
