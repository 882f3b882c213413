#ifndef MUSTER_COMMON_BASE_CLOCK_H_
#define MUSTER_COMMON_BASE_CLOCK_H_

#include <chrono>

#include "absl/time/time.h"

namespace muster {

// The time for deadlines. Unlike absl::Now it never jumps, and so it says
// nothing about the date.
inline absl::Time SteadyNow() {
  return absl::UnixEpoch() +
         absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_CLOCK_H_
