#ifndef MUSTER_SCHEDULER_BLOBS_SAVE_STORE_H_
#define MUSTER_SCHEDULER_BLOBS_SAVE_STORE_H_

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/store/catalog.h"

namespace muster::scheduler {

// The manifests of the saves and checkpoints that the job needs.
std::set<std::string> SavesOf(const Job& job);

// Drops a job's old saves as new ones come, which needs no look at any other
// job: what another has claimed too is left to the next collection. Safe for
// any number of threads.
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

  SaveStore(JobFiles& files, Catalog& catalog)
      : files_(files), catalog_(catalog) {}

  // Claims a manifest that a node has uploaded, for a row that is about to name
  // it. UNAVAILABLE if it or one of its blobs must be uploaded again.
  absl::StatusOr<v1::Manifest> ReadUploaded(JobId job,
                                            const std::string& digest) const;

  // Runs `change` while none of the job's blobs is removed. It returns the job
  // as it has left it. Then removes the blobs that the job no longer names.
  absl::Status Change(const Job& before,
                      absl::FunctionRef<absl::StatusOr<Job>()> change);
  // For a job that has ended: removes the saves that it does not name.
  void Retire(const Job& job);

  // The manifests that someone may still be reading, and no job names.
  std::set<std::string> Superseded();

  // The digest of a task's outputs, from when they are stored. The job's row
  // has it only once the task has reported it, and never if it was given up.
  absl::Status RecordOutputs(TaskId task, const std::string& digest) const;
  static std::string OutputsProperty(TaskId task);
  static constexpr std::string_view kOutputsPrefix = "outputs/";
  // By node rank, late or not. A task that left none has an empty one.
  absl::StatusOr<std::vector<std::string>> OutputDigests(
      JobId job, const Attempt& attempt) const;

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
  // Both need the job's lock.
  void MarkDue(const Job& job);
  void PruneIfDue(JobId id);
  absl::Status Prune(const Job& job,
                     const std::set<std::string>& dropped) const;

  JobFiles& files_;
  Catalog& catalog_;
  absl::Mutex mutex_;
  std::multiset<JobId> pins_ ABSL_GUARDED_BY(mutex_);
  std::map<JobId, Candidates> candidates_ ABSL_GUARDED_BY(mutex_);
  std::array<absl::Mutex, 16> job_locks_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_BLOBS_SAVE_STORE_H_
