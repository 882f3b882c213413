// Reads the events files that jobs append JSON lines to.

#ifndef MUSTER_SCHEDULER_LOGS_EVENTS_H_
#define MUSTER_SCHEDULER_LOGS_EVENTS_H_

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "common/events/event.h"

namespace muster::scheduler {

// Hands `visit` each line's event, or the error that says why it has none.
// Blank lines are passed over. A last line without a newline that cannot be
// read is an error only if the file is `complete`. Stops if `visit` fails.
absl::Status ReadEvents(
    const Path& log, bool complete,
    absl::FunctionRef<absl::Status(const absl::StatusOr<Event>&)> visit);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_LOGS_EVENTS_H_
