// Which trials a sweep runs, and which of them it stops early.

#ifndef MUSTER_SCHEDULER_CORE_SWEEP_H_
#define MUSTER_SCHEDULER_CORE_SWEEP_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "common/base/params.h"
#include "muster/v1/sweep.pb.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {

// The results of the trials that have come as far as one step.
using Rung = std::map<JobId, double>;

// Depends on nothing but the sweep and the index.
Params ParamsOfTrial(const v1::Sweep& sweep, int index);

// Rising. None without early stopping.
std::vector<int64_t> RungSteps(const v1::Sweep& sweep);

// Whether a trial goes on whose result has just joined the rung.
bool IsPromoted(const v1::Sweep& sweep, const Rung& rung, double result);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_SWEEP_H_
