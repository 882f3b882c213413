#ifndef MUSTER_SCHEDULER_WEB_FRAMES_H_
#define MUSTER_SCHEDULER_WEB_FRAMES_H_

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace muster::scheduler {

// gRPC-Web's frames: a byte of flags, four of length with the highest first,
// and then a message or the trailers.

inline constexpr char kMessageFrame = '\x00';
inline constexpr char kTrailersFrame = '\x80';

void AppendFrame(char kind, std::string_view payload, std::string& out);

// Finds the messages of a request's body as it arrives.
class FrameReader {
 public:
  absl::Status Add(
      std::string_view bytes,
      absl::FunctionRef<absl::Status(std::string_view message)> take);
  absl::Status End() const;

 private:
  std::string pending_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_WEB_FRAMES_H_
