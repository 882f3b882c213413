#ifndef MUSTER_SCHEDULER_RETENTION_LOG_ARCHIVE_H_
#define MUSTER_SCHEDULER_RETENTION_LOG_ARCHIVE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "common/base/file.h"
#include "common/files/entries.h"
#include "common/files/local_tree.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/core/ids.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/store/catalog.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

// Keeps finished logs as blobs, for a cluster whose blobs are in a bucket. The
// folder of logs is then only a cache of them. Each of a job's properties that
// begins with a kind's prefix is a Manifest of some. Safe for any number of
// threads.
class LogArchive final : public LogKeeper {
 public:
  static std::string_view PrefixOf(LogKind kind) {
    return kind == LogKind::kOutput ? "logs/" : "metrics/";
  }

  LogArchive(Path root, JobFiles& files, Store& store, Catalog& catalog)
      : root_(std::move(root)),
        files_(files),
        store_(store),
        catalog_(catalog) {}

  // It does nothing for a cluster that has left its bucket.
  absl::Status Keep(TaskId task, std::span<const Path> logs) override;
  absl::Status Restore(JobId job, LogKind kind) override;

  // From now on it also takes ended jobs' logs that no task has handed in, such
  // as those from before a move, and drops from the disk what nobody reads. The
  // archive must last as long as the process.
  void StartTending();

 private:
  absl::Status Add(JobId job, const std::string& name,
                   const std::vector<Path>& files);
  // By their paths below the root.
  absl::StatusOr<Entries> Archived(JobId job, LogKind kind) const;
  absl::StatusOr<std::map<LogKind, Entries>> Upload(
      const std::vector<Path>& files) const;
  absl::Status WriteBack(const v1::FileEntry& entry) const;
  absl::Status Tend(const LocalFile& folder);

  absl::Mutex& LockOf(JobId job) {
    return job_locks_[static_cast<size_t>(job) % job_locks_.size()];
  }

  const Path root_;
  JobFiles& files_;
  Store& store_;
  Catalog& catalog_;
  std::array<absl::Mutex, 16> job_locks_;
  absl::Mutex mutex_;
  // Those that are whole on the disk, and when each was last asked for.
  absl::flat_hash_map<std::pair<JobId, LogKind>, absl::Time> restored_
      ABSL_GUARDED_BY(mutex_);
  // The tending thread's own: folders that are archived, with their times then.
  absl::flat_hash_map<std::string, int64_t> tended_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_RETENTION_LOG_ARCHIVE_H_
