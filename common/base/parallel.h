#ifndef MUSTER_COMMON_BASE_PARALLEL_H_
#define MUSTER_COMMON_BASE_PARALLEL_H_

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace muster {

// Runs `work` on this many threads, of which the caller's is one, and returns
// the error that came first.
absl::Status RunInParallel(size_t threads,
                           absl::FunctionRef<absl::Status()> work);

// Lowers the priority of this thread, and of those that it starts, for good. It
// is for bulk transfers, which must not delay a `cancel`.
void YieldToOtherWork();

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_PARALLEL_H_
