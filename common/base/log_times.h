// When a log's bytes were written. That is a capped log of its own, of records
// of 16 bytes: an offset, and the second in which the bytes from there on were
// written, each as 8 bytes with the lowest first.

#ifndef MUSTER_COMMON_BASE_LOG_TIMES_H_
#define MUSTER_COMMON_BASE_LOG_TIMES_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/time/time.h"
#include "common/base/capped_log.h"

namespace muster {

inline Path TimesOf(const Path& log) { return log.native() + ".times"; }

class LogTimesWriter {
 public:
  LogTimesWriter(const Path& log, int64_t limit_bytes)
      : records_(TimesOf(log), limit_bytes) {}

  // Call it before the bytes from `offset` on are written.
  void Note(int64_t offset, absl::Time now);

 private:
  CappedLogWriter records_;
  int64_t last_second_ = 0;
};

// The bytes of a log that were written in one second.
struct LogSecond {
  std::optional<absl::Time> time;  // Unset if that is not known.
  int64_t end = INT64_MAX;
};

// The one that has the byte at `offset`.
LogSecond SecondOf(const Path& log, int64_t offset);

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_LOG_TIMES_H_
