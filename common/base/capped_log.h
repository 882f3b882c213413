// A log that keeps its start and its end however much is written to it. The
// supervisor and the scheduler store logs this way.
//
// Offsets count every byte ever written. The first three quarters of the limit
// go to the file PATH. Later bytes go to segments in the folder PATH.tail, each
// named by its offset, and the oldest of those are dropped.

#ifndef MUSTER_COMMON_BASE_CAPPED_LOG_H_
#define MUSTER_COMMON_BASE_CAPPED_LOG_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"

namespace muster {

// How many bytes at the start of a log with this limit are never dropped.
constexpr int64_t LogHeadBytes(int64_t limit_bytes) {
  return limit_bytes / 4 * 3;
}

// Only one may be open on a path at a time.
class CappedLogWriter {
 public:
  // Carries on where the log ends, if there is one.
  CappedLogWriter(Path path, int64_t limit_bytes);

  int64_t end() const { return end_; }

  // Bytes before end() are there already and are skipped. Bytes after it leave
  // a gap.
  absl::Status WriteAt(int64_t offset, std::string_view bytes);

 private:
  absl::Status OpenFileFor(int64_t offset);

  Path path_;
  int64_t head_bytes_;
  int64_t tail_bytes_;
  int64_t end_;
  UniqueFd file_;
  int64_t file_capacity_end_ = 0;
};

struct LogPiece {
  int64_t offset = 0;
  std::string bytes;
};

// The first kept bytes at or after `offset`, up to `limit` of them. None at the
// log's end, or if there is no log. Safe beside a writer.
absl::StatusOr<LogPiece> ReadCappedLog(const Path& path, int64_t offset,
                                       int64_t limit);

// The same, as `mask` leaves them. It gets them together with up to `reach`
// bytes on either side, and must keep the length.
absl::StatusOr<LogPiece> ReadMaskedLog(
    const Path& path, int64_t offset, int64_t limit, int64_t reach,
    absl::FunctionRef<void(std::string&)> mask);

int64_t CappedLogEnd(const Path& path);

// Flushes the log's files, but not the folder that holds them.
absl::Status SyncCappedLog(const Path& path);

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_CAPPED_LOG_H_
