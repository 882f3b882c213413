#ifndef MUSTER_SCHEDULER_BLOBS_SAVE_STORE_H_
#define MUSTER_SCHEDULER_BLOBS_SAVE_STORE_H_

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/files/blob_store.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {

// The blobs of saves and checkpoints, in ROOT/<job>/. Each job has a store to
// itself, so that dropping its old saves needs no look at any other job. Stores
// share blobs as hard links. Safe for any number of threads.
class SaveStore {
 public:
  // While one exists, no blob of that job is removed, or of any without one.
  class Pin {
   public:
    explicit Pin(SaveStore& store, JobId job = kEveryJob);
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;
    ~Pin();

   private:
    SaveStore& store_;
    JobId job_;
  };

  // `root` must be on the file system of `neighbour`.
  SaveStore(Path root, BlobStore neighbour)
      : root_(std::move(root)), neighbour_(std::move(neighbour)) {}

  BlobStore BlobsOf(JobId job) const;

  // Gives the job those of the blobs that the cluster has elsewhere.
  absl::Status Borrow(const Job& job,
                      const std::vector<std::string>& digests) const;

  // A manifest that a node has uploaded. UNAVAILABLE if it or one of its blobs
  // must be uploaded again.
  absl::StatusOr<v1::Manifest> ReadUploaded(JobId job,
                                            const std::string& digest) const;

  // Runs `change` while none of the job's blobs is removed. It returns the job
  // as it has left it. Then removes the blobs that the job no longer names.
  absl::Status Change(const Job& before,
                      absl::FunctionRef<absl::StatusOr<Job>()> change);
  // For a job that has ended: removes every blob that it does not name.
  void Retire(const Job& job);

  // The digest of the outputs that a task handed in after it was given up. A
  // job's row cannot hold it, since that never changes once the job has ended.
  absl::Status RecordLateOutputs(TaskId task, const std::string& digest) const;
  // By node rank, late or not. A task that left none has an empty one.
  std::vector<std::string> OutputDigests(JobId job,
                                         const Attempt& attempt) const;

 private:
  static constexpr JobId kEveryJob = {};

  // A job's blobs that may have become garbage. Others may be on their way
  // into a save.
  struct Candidates {
    std::set<std::string> manifests;
    std::optional<Job> due;
  };

  absl::Mutex& LockOf(JobId job) {
    return job_locks_[static_cast<size_t>(job) % job_locks_.size()];
  }
  Path LateOutputsFile(TaskId task) const;
  // Both need the job's lock.
  void MarkDue(const Job& job);
  void PruneIfDue(JobId id);
  absl::Status Prune(const Job& job,
                     const std::set<std::string>& dropped) const;

  const Path root_;
  const BlobStore neighbour_;
  absl::Mutex mutex_;
  std::multiset<JobId> pins_ ABSL_GUARDED_BY(mutex_);
  std::map<JobId, Candidates> candidates_ ABSL_GUARDED_BY(mutex_);
  std::array<absl::Mutex, 16> job_locks_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_BLOBS_SAVE_STORE_H_
