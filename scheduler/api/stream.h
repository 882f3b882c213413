#ifndef MUSTER_SCHEDULER_API_STREAM_H_
#define MUSTER_SCHEDULER_API_STREAM_H_

#include <functional>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace muster::scheduler {

// How long a follower's thread may outlive a client that has left.
inline constexpr absl::Duration kCancelCheckInterval = absl::Seconds(1);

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
