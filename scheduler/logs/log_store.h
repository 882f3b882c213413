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

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/base/capped_log.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {

// The logs and the events files of all jobs, as capped logs in
// ROOT/<job>.<attempt>/. Safe for any number of threads.
class LogStore {
 public:
  explicit LogStore(Path root) : root_(std::move(root)) {}

  Path RankLog(JobId job, int attempt, int rank) const;
  Path EventsLog(TaskId task) const;
  // In the form of an events file.
  Path UsageLog(TaskId task) const;

  // Returns where the log then ends. Bytes that are there already are skipped,
  // so a resend is harmless, and so are all if the log ends before `follows`.
  absl::StatusOr<int64_t> Append(const Path& log, int64_t limit_bytes,
                                 int64_t follows, int64_t offset,
                                 std::string_view bytes);

  // Makes some logs of one attempt, and their names, survive a power cut.
  absl::Status Flush(std::span<const Path> logs) const;

  // What a job's nodes have made of the image or the packages whose digest is
  // `wanted`. The first offer that is not empty holds for ever.
  absl::StatusOr<std::string> Pin(JobId job, const std::string& wanted,
                                  const std::string& offer);

  // Removes the logs of the attempts after this one.
  void DropAfter(JobId job, int attempt) const;

  // What the attempt's processes printed: the files, and their folders of
  // tails.
  std::vector<Path> RankLogs(JobId job, int attempt) const;

  // At most `count` lines from the end, each as a terminal would have left it.
  static absl::StatusOr<std::string> LastLines(const Path& log, int count);

 private:
  Path Folder(JobId job, int attempt) const;

  const Path root_;
  // A call that timed out may still be writing when its repeat arrives.
  std::array<absl::Mutex, 16> write_locks_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_LOGS_LOG_STORE_H_
