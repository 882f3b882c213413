#ifndef MUSTER_BENCH_LOAD_HISTORY_H_
#define MUSTER_BENCH_LOAD_HISTORY_H_

#include "absl/status/status.h"
#include "common/base/file.h"

namespace muster::bench {

// Makes a database in which this many jobs of the workload have run to their
// ends. The real core and store write it, with no scheduler around them.
absl::Status WriteHistory(const Path& database, int jobs);

}  // namespace muster::bench

#endif  // MUSTER_BENCH_LOAD_HISTORY_H_
