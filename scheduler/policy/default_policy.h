#ifndef MUSTER_SCHEDULER_POLICY_DEFAULT_POLICY_H_
#define MUSTER_SCHEDULER_POLICY_DEFAULT_POLICY_H_

#include <optional>
#include <set>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "scheduler/core/policy.h"
#include "scheduler/policy/explainer.h"
#include "scheduler/policy/order.h"
#include "scheduler/policy/pass.h"
#include "scheduler/policy/resizer.h"
#include "scheduler/policy/waiting_lines.h"
#include "scheduler/policy/workload_mix.h"

namespace muster::scheduler {

// The policy that a scheduler runs. It only joins the parts: order.h says who
// goes next, pass.h what is done for each, and resizer.h who gets what is left.
class DefaultPolicy final : public Policy {
 public:
  absl::Status Admit(const ClusterState& state, const JobSpec& spec,
                     const User& owner) override;
  void Add(const ClusterState& state, const Job& job,
           absl::Duration since) override;
  void Remove(const Job& job) override { lines_.Remove(job.id); }
  absl::Duration Schedule(const ClusterState& state, Actions& actions) override;
  Scaling Scale(const ClusterState& state) override;
  WaitReason Explain(const ClusterState& state, const Job& job) override {
    return ExplainerFor(state).Explain(job);
  }
  WaitForecast Forecast(const ClusterState& state, const Job& job) override {
    return ExplainerFor(state).Forecast(job);
  }

  Places NextInLine() override;

 private:
  // Returns whether to run another: the next overdue job has its turn, or a job
  // is owed what this pass has lent.
  bool RunPass(const ClusterState& state, Actions& actions);
  Explainer& ExplainerFor(const ClusterState& state);

  WaitingLines lines_;
  WorkloadMix mix_;
  PreemptionIndex preemption_index_;
  AvailabilityIndex availability_;
  Resizer resizer_;
  std::vector<JobId>
      resized_;  // Those that have come back since the last pass.
  // Unset until the first pass has looked for those from before a restart.
  std::optional<std::set<JobId>> catching_up_;
  CatchUpDebts debts_;
  // Of the last pass.
  Overdue overdue_;
  std::optional<Pass> pass_;
  Growth growth_;
  std::optional<Explainer> explainer_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_DEFAULT_POLICY_H_
