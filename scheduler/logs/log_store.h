#ifndef MUSTER_SCHEDULER_LOGS_LOG_STORE_H_
#define MUSTER_SCHEDULER_LOGS_LOG_STORE_H_

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/base/capped_log.h"
#include "common/base/file.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {

// A job's output expires, and its metrics do not.
enum class LogKind : uint8_t { kOutput, kMetrics };

// Keeps finished logs somewhere safer than the scheduler's disk.
class LogKeeper {
 public:
  virtual ~LogKeeper() = default;
  virtual absl::Status Keep(TaskId task, std::span<const Path> logs) = 0;
  // Puts those that the disk lacks back in their places.
  virtual absl::Status Restore(JobId job, LogKind kind) = 0;
};

// The logs and the events files of all jobs, as capped logs in
// ROOT/<job>.<attempt>/. Safe for any number of threads.
class LogStore {
 public:
  explicit LogStore(Path root, LogKeeper* keeper = nullptr)
      : root_(std::move(root)), keeper_(keeper) {}

  // Call it before reading a job's logs of that kind.
  absl::Status Restore(JobId job, LogKind kind) const {
    return keeper_ == nullptr ? absl::OkStatus() : keeper_->Restore(job, kind);
  }

  Path Folder(JobId job, int attempt) const;
  Path RankLog(JobId job, int attempt, int rank) const;
  Path EventsLog(TaskId task) const;
  // In the form of an events file.
  Path UsageLog(TaskId task) const;
  // Of muster.agent.v1.StackCapture.
  Path StacksLog(TaskId task) const;

  // Returns where the log then ends. Bytes that are there already are skipped,
  // so a resend is harmless, and so are all if the log ends before `follows`.
  absl::StatusOr<int64_t> Append(const Path& log, int64_t limit_bytes,
                                 int64_t follows, int64_t offset,
                                 std::string_view bytes);

  // The same for a log's times, which come a few bytes at once. They may stay
  // in memory until WriteHeld; after a crash, the agent sends them again.
  absl::StatusOr<int64_t> AppendLater(const Path& log, int64_t limit_bytes,
                                      int64_t follows, int64_t offset,
                                      std::string_view bytes);
  absl::Status WriteHeld(const Path& log);

  // Makes a task's finished logs, and their names, survive a power cut.
  absl::Status Flush(TaskId task, std::span<const Path> logs) const;

  // Removes the logs of the attempts after this one.
  void DropAfter(JobId job, int attempt) const;

  // What the attempt's processes printed: the files, and their folders of
  // tails.
  std::vector<Path> RankLogs(JobId job, int attempt) const;

  // Where the last `count` lines begin, of those that are kept.
  static absl::StatusOr<int64_t> StartOfLastLines(const Path& log,
                                                  int64_t count);
  static absl::StatusOr<std::string> LastBytes(const Path& log, int64_t count);
  // At most `count` lines from the end, each as a terminal would have left it.
  static absl::StatusOr<std::string> LastLines(const Path& log, int count);

 private:
  // Of these bytes, those after the last gap.
  static absl::StatusOr<std::string> ReadKept(const Path& log, int64_t from,
                                              int64_t to);

  const Path root_;
  LogKeeper* const keeper_;
  // A call that timed out may still be writing when its repeat arrives.
  std::array<absl::Mutex, 16> write_locks_;

  struct Held {
    int64_t limit_bytes = 0;
    int64_t offset = 0;
    std::string bytes;
  };
  struct HeldLogs {
    absl::Mutex mutex;
    absl::flat_hash_map<std::string, Held> by_path ABSL_GUARDED_BY(mutex);
  };
  HeldLogs& HeldLogsOf(const Path& log) {
    return held_[std::filesystem::hash_value(log) % held_.size()];
  }
  std::array<HeldLogs, 16> held_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_LOGS_LOG_STORE_H_
