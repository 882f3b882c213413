#ifndef MUSTER_SCHEDULER_API_STREAM_H_
#define MUSTER_SCHEDULER_API_STREAM_H_

#include <functional>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "scheduler/auth/caller.h"

namespace muster::scheduler {

// What a call that follows a job does next: it sends a message, waits, or ends.
template <typename Message>
struct Step {
  std::optional<Message> message;
  bool is_last = false;
  // At most this long, without a message. A revoked token is noticed then.
  absl::Duration wait = absl::Seconds(1);
};

// It is told whether the job's row may have changed since its last call.
template <typename Message>
using Stepper =
    std::function<absl::StatusOr<Step<Message>>(const Caller&, bool)>;

// The sending end of a streaming call, without gRPC's headers.
template <typename Message>
struct Stream {
  // Blocks while the client does not read.
  absl::Status Send(const Message& message) const {
    return write(message) ? absl::OkStatus() : absl::CancelledError();
  }

  std::function<bool(const Message&)> write;
  std::function<bool()> is_cancelled;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_STREAM_H_
