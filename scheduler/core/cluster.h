#ifndef MUSTER_SCHEDULER_CORE_CLUSTER_H_
#define MUSTER_SCHEDULER_CORE_CLUSTER_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "scheduler/core/accounts.h"
#include "scheduler/core/array_controller.h"
#include "scheduler/core/attempts.h"
#include "scheduler/core/changes.h"
#include "scheduler/core/events.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/core/job_controller.h"
#include "scheduler/core/jobs.h"
#include "scheduler/core/node_controller.h"
#include "scheduler/core/node_index.h"
#include "scheduler/core/nodes.h"
#include "scheduler/core/order_queue.h"
#include "scheduler/core/policy.h"
#include "scheduler/core/pool_controller.h"
#include "scheduler/core/sweep_controller.h"
#include "scheduler/core/timers.h"

namespace muster::scheduler {

// The scheduler's core, a pure state machine. The caller tells it the time,
// feeds its parts a batch of events, then calls Settle and does the I/O that
// the result asks for. It has no clock, and one thread owns it.
class Cluster final : private Policy::Actions {
 public:
  // Every node starts offline, with the whole timeout before it.
  Cluster(SavedState saved, std::unique_ptr<Policy> policy, Timeouts timeouts,
          Instant now);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster() = default;

  void SetTime(Instant now) { state_.now = now; }

  JobController& jobs() { return job_controller_; }
  Attempts& attempts() { return attempts_; }
  SweepController& sweeps() { return sweeps_; }
  NodeController& nodes() { return node_controller_; }
  const NodeController& nodes() const { return node_controller_; }
  Accounts& accounts() { return accounts_; }
  PoolController& pools() { return pools_; }

  // Acts on the timeouts that have run out and on the jobs that have ended, and
  // runs a scheduling pass if anything calls for one.
  void Reconsider();
  // Does that, and hands over all that changed since the last call. Jobs that
  // have ended leave memory.
  Changes Settle();
  // By the steady clock: when Settle has work even without an event.
  absl::Duration NextDeadline() const;

  const ClusterState& state() const { return state_; }
  absl::Time now() const { return state_.now.wall; }
  // For a job in `state().waiting`, right after Reconsider.
  WaitReason ExplainWait(const Job& job) const {
    return policy_->Explain(state_, job);
  }
  WaitForecast Forecast(const Job& job) const {
    return policy_->Forecast(state_, job);
  }
  Policy::Places NextInLine() const { return policy_->NextInLine(); }
  std::optional<absl::Duration> PauseLeft(JobId id) const {
    return jobs_.PauseLeft(id);
  }

 private:
  void Start(JobId id, std::vector<TaskAllocation> allocations,
             SchedulingInfo scheduling) override;
  void Enlarge(JobId id, std::vector<TaskAllocation> allocations) override;
  void Stop(JobId id, Interruption interruption) override {
    attempts_.Interrupt(jobs_.Get(id), std::move(interruption));
  }
  void SetPrices(Job& job);
  // Lets the next element follow, or an array would wait out one grace for
  // each.
  void Promise(JobId id) override { arrays_.PassFront(jobs_.Get(id)); }

  ClusterState state_;
  const std::unique_ptr<Policy> policy_;
  const Timeouts timeouts_;
  PassTimer passes_;

  // Each part uses only those above it.
  NodeIndex index_{state_, passes_};
  Accounts accounts_{state_, index_, passes_};
  Nodes nodes_{state_, index_, timeouts_};
  Jobs jobs_{state_, accounts_, *policy_, passes_};
  OrderQueue orders_{state_, nodes_};
  Attempts attempts_{state_,    jobs_,   nodes_, index_,
                     accounts_, orders_, passes_};
  ArrayController arrays_{state_, jobs_, attempts_};
  SweepController sweeps_{state_, jobs_, arrays_};
  JobController job_controller_{state_,  jobs_,   attempts_, accounts_,
                                arrays_, sweeps_, *policy_};
  NodeController node_controller_{state_,    nodes_,  index_,  jobs_,
                                  attempts_, orders_, passes_, timeouts_};
  PoolController pools_{state_,           nodes_,   index_,
                        node_controller_, *policy_, passes_};
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_CLUSTER_H_
