// Which trials a sweep runs, and which of them it stops early.

#ifndef MUSTER_SCHEDULER_CORE_SWEEP_H_
#define MUSTER_SCHEDULER_CORE_SWEEP_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "common/base/params.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {

// The fields are those of muster.v1.Sweep, which documents them. The numbers of
// trials are in the shape of its array.
struct Sweep {
  struct Parameter {
    std::string name;
    std::vector<std::string> choices;  // None: it is a range.
    double min = 0;
    double max = 0;
    bool log = false;
    bool integer = false;
  };

  // The results of the trials that have come as far as one step.
  using Rung = std::map<JobId, double>;

  // Depends on nothing but the sweep and the index.
  Params ParamsOfTrial(int index) const;

  // Rising. None without early stopping.
  std::vector<int64_t> RungSteps() const;
  // Whether a trial goes on whose result has just joined the rung.
  bool Promotes(const Rung& rung, double result) const;

  // What is not finite is worse than all that is.
  bool IsBetter(double result, double other) const;

  bool random = false;
  std::vector<Parameter> parameters;
  std::string metric;
  bool maximize = false;
  absl::Duration max_time;  // Zero: none.
  int64_t seed = 0;
  int64_t min_steps = 0;  // Zero: no early stopping.
  int factor = 0;
  int64_t max_steps = 0;
  bool by_best = false;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_SWEEP_H_
