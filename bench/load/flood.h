#ifndef MUSTER_BENCH_LOAD_FLOOD_H_
#define MUSTER_BENCH_LOAD_FLOOD_H_

// Submits many jobs from one thread, without waiting for each answer.

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/rpc/connection.h"
#include "muster/v1/job.pb.h"

namespace muster::bench {

struct FloodPlan {
  int jobs = 1;
  int in_flight = 1;
  // One is a SubmitJob, and more are a SubmitPipeline.
  int per_call = 1;
  // Between the starts of two calls. A call that starts late counts from when
  // it was due, so a stall cannot hide.
  absl::Duration interval;
};

// Returns how long each call took. Each has a request id, as the CLI's have.
absl::StatusOr<std::vector<absl::Duration>> Flood(
    const Connection& connection, const FloodPlan& plan,
    absl::FunctionRef<v1::JobSpec()> next_job);

}  // namespace muster::bench

#endif  // MUSTER_BENCH_LOAD_FLOOD_H_
