#ifndef MUSTER_SCHEDULER_POLICY_RESIZER_H_
#define MUSTER_SCHEDULER_POLICY_RESIZER_H_

#include <map>
#include <optional>
#include <vector>

#include "absl/time/time.h"
#include "scheduler/core/policy.h"
#include "scheduler/policy/pass.h"

namespace muster::scheduler {

// Gives the GPUs that no waiting job can use to elastic jobs, the smallest
// first, since a GPU speeds those up the most. The other way needs nothing
// here: a pass takes extra GPUs back as it preempts.
class Resizer {
 public:
  // For a job from before a restart.
  void Adopt(const Running& running);
  void NoteStart(const Running& running);

  // These two follow the last pass. Jobs that have just started get more at
  // once. Returns whether any did, and so has outdated that pass.
  bool EnlargeNewJobs(const ClusterState& state, Pass& pass,
                      Policy::Actions& actions);
  // Jobs that run are stopped to grow, if that repays it. Returns when, by the
  // steady clock, time alone may call for another look.
  absl::Duration GrowRunningJobs(const ClusterState& state, Pass& pass,
                                 Policy::Actions& actions);

 private:
  std::vector<JobId> started_;  // Since the last look.
  // The running jobs below their largest size, and since when there has been
  // room for each to grow.
  std::map<JobId, std::optional<absl::Duration>> growable_;
  absl::Duration next_look_ = -absl::InfiniteDuration();
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_RESIZER_H_
