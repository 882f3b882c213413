// One line of the events file that a job appends to.

#ifndef MUSTER_COMMON_EVENTS_EVENT_H_
#define MUSTER_COMMON_EVENTS_EVENT_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/units.h"

namespace muster {

inline constexpr int64_t kMaxEventLineBytes = 256 * kKiB;
inline constexpr int kMaxEventDepth = 32;

// Where the agent has found an event that the job did not report itself. Of two
// origins of one metric or parameter, the lower counts.
enum class EventOrigin : uint8_t { kReported, kTensorBoard, kLightning };

struct Event {
  struct Series {
    std::vector<int64_t> steps;
    std::vector<double> values;  // As many.
  };

  std::optional<int64_t> step;
  std::map<std::string, double> metrics;
  std::map<std::string, Series> series;       // Many points at once.
  std::map<std::string, std::string> params;  // Values are JSON.
  // Who reported those, where the line says.
  std::optional<int> rank;
  std::string run;
  EventOrigin origin = EventOrigin::kReported;
  // The run's `name`, `parent`, `status` and `folder`, where they have changed.
  std::map<std::string, std::string> about_run;
  // What to commit, as the job wrote it.
  std::optional<std::string> checkpoint;
};

// Python's bare NaN and Infinity count as numbers.
absl::StatusOr<Event> ParseEvent(std::string_view line);

}  // namespace muster

#endif  // MUSTER_COMMON_EVENTS_EVENT_H_
