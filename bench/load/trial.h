#ifndef MUSTER_BENCH_LOAD_TRIAL_H_
#define MUSTER_BENCH_LOAD_TRIAL_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/file.h"

namespace muster::bench {

struct Size {
  int nodes = 0;
  int waiting = 0;
  int finished = 0;
};

// Prints every measure of `./dev bench scale` on a cluster of one size, with
// its state in a new folder. Fails if the scheduler does anything wrong.
absl::Status RunTrial(Size size, const Path& folder);

}  // namespace muster::bench

#endif  // MUSTER_BENCH_LOAD_TRIAL_H_
