#include "scheduler/logs/log_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/base/units.h"

namespace muster::scheduler {

Path LogStore::Folder(JobId job, int attempt) const {
  return root_ / absl::StrCat(Number(job), ".", attempt);
}

Path LogStore::RankLog(JobId job, int attempt, int rank) const {
  return Folder(job, attempt) / absl::StrCat("rank-", rank);
}

Path LogStore::EventsLog(TaskId task) const {
  return Folder(task.job, task.attempt) /
         absl::StrCat("events-", task.node_rank);
}

Path LogStore::UsageLog(TaskId task) const {
  return Folder(task.job, task.attempt) /
         absl::StrCat("usage-", task.node_rank);
}

Path LogStore::StacksLog(TaskId task) const {
  return Folder(task.job, task.attempt) /
         absl::StrCat("stacks-", task.node_rank);
}

std::vector<Path> LogStore::RankLogs(JobId job, int attempt) const {
  std::vector<Path> paths;
  for (const std::string& name : NamesIn(Folder(job, attempt))) {
    if (name.starts_with("rank-")) paths.push_back(Folder(job, attempt) / name);
  }
  return paths;
}

absl::StatusOr<int64_t> LogStore::Append(const Path& log, int64_t limit_bytes,
                                         int64_t follows, int64_t offset,
                                         std::string_view bytes) {
  const absl::MutexLock lock(
      write_locks_[std::filesystem::hash_value(log) % write_locks_.size()]);
  // Nearly all bytes just go on where the log's first file ends.
  if (const int64_t end = offset + std::ssize(bytes);
      end < LogHeadBytes(limit_bytes)) {
    const UniqueFd file(open(log.c_str(), O_WRONLY | O_CLOEXEC));
    if (file.valid() && lseek(file.get(), 0, SEEK_END) == offset) {
      RETURN_IF_ERROR(WriteAll(file.get(), bytes, log));
      return end;
    }
  }
  CappedLogWriter writer(log, limit_bytes);
  if (follows <= writer.end()) {
    RETURN_IF_ERROR(MakeDirectories(log.parent_path()));
    RETURN_IF_ERROR(writer.WriteAt(offset, bytes));
  }
  return writer.end();
}

absl::StatusOr<int64_t> LogStore::AppendLater(const Path& log,
                                              int64_t limit_bytes,
                                              int64_t follows, int64_t offset,
                                              std::string_view bytes) {
  constexpr size_t kMostHeldBytes = 512;
  HeldLogs& logs = HeldLogsOf(log);
  {
    const absl::MutexLock lock(logs.mutex);
    if (const auto held = logs.by_path.find(log.native());
        held != logs.by_path.end() &&
        held->second.offset + std::ssize(held->second.bytes) == offset &&
        held->second.bytes.size() + bytes.size() <= kMostHeldBytes) {
      held->second.bytes += bytes;
      return offset + std::ssize(bytes);
    }
  }
  RETURN_IF_ERROR(WriteHeld(log));
  ASSIGN_OR_RETURN(const int64_t end,
                   Append(log, limit_bytes, follows, offset, bytes));
  const absl::MutexLock lock(logs.mutex);
  logs.by_path.try_emplace(log.native(), Held{limit_bytes, end});
  return end;
}

absl::Status LogStore::WriteHeld(const Path& log) {
  HeldLogs& logs = HeldLogsOf(log);
  const absl::MutexLock lock(logs.mutex);
  const auto entry = logs.by_path.extract(log.native());
  if (entry.empty() || entry.mapped().bytes.empty()) return absl::OkStatus();
  const auto& [limit_bytes, offset, bytes] = entry.mapped();
  return Append(log, limit_bytes, offset, offset, bytes).status();
}

absl::Status LogStore::Flush(TaskId task, std::span<const Path> logs) const {
  if (logs.empty()) return absl::OkStatus();
  for (const Path& log : logs) RETURN_IF_ERROR(SyncCappedLog(log));
  RETURN_IF_ERROR(Sync(logs.front().parent_path()));
  RETURN_IF_ERROR(Sync(root_));
  return keeper_ == nullptr ? absl::OkStatus() : keeper_->Keep(task, logs);
}

void LogStore::DropAfter(JobId job, int attempt) const {
  // An attempt that printed nothing has no folder.
  constexpr int kMostSilentAttempts = 8;
  for (int last = attempt + kMostSilentAttempts; ++attempt <= last;) {
    if (!Exists(Folder(job, attempt))) continue;
    RemoveTree(Folder(job, attempt)).IgnoreError();
    last = attempt + kMostSilentAttempts;
  }
}

absl::StatusOr<int64_t> LogStore::StartOfLastLines(const Path& log,
                                                   int64_t count) {
  constexpr int64_t kStepBytes = 64 * kKiB;
  int64_t start = CappedLogEnd(log);
  if (count == 0) return start;
  // The last byte ends a line, whatever it is.
  for (--start; start > 0;) {
    const int64_t from = std::max<int64_t>(0, start - kStepBytes);
    ASSIGN_OR_RETURN(const std::string bytes, ReadKept(log, from, start));
    for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte, --start) {
      if (*byte == '\n' && --count == 0) return start;
    }
    if (start > from) return start;  // The bytes before were dropped.
  }
  return 0;
}

absl::StatusOr<std::string> LogStore::ReadKept(const Path& log, int64_t from,
                                               int64_t to) {
  std::string bytes;
  for (int64_t offset = std::max<int64_t>(0, from); offset < to;) {
    ASSIGN_OR_RETURN(const LogPiece piece,
                     ReadCappedLog(log, offset, to - offset));
    if (piece.offset > offset) bytes.clear();
    if (piece.bytes.empty() || piece.offset >= to) break;
    bytes.append(piece.bytes, 0, to - piece.offset);
    offset = piece.offset + std::ssize(piece.bytes);
  }
  return bytes;
}

absl::StatusOr<std::string> LogStore::LastBytes(const Path& log,
                                                int64_t count) {
  const int64_t end = CappedLogEnd(log);
  return ReadKept(log, end - count, end);
}

absl::StatusOr<std::string> LogStore::LastLines(const Path& log, int count) {
  ASSIGN_OR_RETURN(const std::string window, LastBytes(log, 16 * kKiB));
  const std::vector<std::string_view> lines =
      absl::StrSplit(window, '\n', absl::SkipWhitespace());
  std::string last;
  for (std::string_view line :
       std::span(lines).last(std::min<size_t>(count, lines.size()))) {
    line = line.substr(0, line.find_last_not_of('\r') + 1);
    absl::StrAppend(&last, line.substr(line.rfind('\r') + 1), "\n");
  }
  return last;
}

}  // namespace muster::scheduler
