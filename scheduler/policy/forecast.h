// What would become of a waiting job: if nothing changed, and if it did.

#ifndef MUSTER_SCHEDULER_POLICY_FORECAST_H_
#define MUSTER_SCHEDULER_POLICY_FORECAST_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scheduler/policy/pass.h"

namespace muster::scheduler {

// How long the job waits if those ahead start in their order, and all run to
// their time limits. Infinite where a job without a limit decides that.
absl::Duration ForecastWait(const ClusterState& state,
                            const WhatIfState& what_if,
                            std::span<const WaitingJob> ahead,
                            const WaitingJob& waiting_job);

// Options such as "--time-limit 30m", each of which would let the job start or
// preempt now. The mildest come first.
std::vector<std::string> ChangesThatFit(const ClusterState& state, Pass& pass,
                                        const WaitingJob& waiting_job);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_FORECAST_H_
