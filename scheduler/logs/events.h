// Reads the events files that jobs append JSON lines to.

#ifndef MUSTER_SCHEDULER_LOGS_EVENTS_H_
#define MUSTER_SCHEDULER_LOGS_EVENTS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "common/base/units.h"

namespace muster::scheduler {

inline constexpr int64_t kMaxEventLineBytes = 256 * kKiB;
inline constexpr int kMaxEventDepth = 32;

struct Event {
  std::optional<int64_t> step;
  std::map<std::string, double> metrics;
  std::map<std::string, std::string> params;  // Values are JSON.
};

// Reads one line. Python's bare NaN and Infinity count as numbers.
absl::StatusOr<Event> ParseEvent(std::string_view line);

// Hands `visit` each line's event, or the error that says why it has none.
// Blank lines are passed over. A last line without a newline that cannot be
// read is an error only if the file is `complete`. Stops if `visit` fails.
absl::Status ReadEvents(
    const Path& log, bool complete,
    absl::FunctionRef<absl::Status(const absl::StatusOr<Event>&)> visit);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_LOGS_EVENTS_H_
