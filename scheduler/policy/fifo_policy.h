#ifndef MUSTER_SCHEDULER_POLICY_FIFO_POLICY_H_
#define MUSTER_SCHEDULER_POLICY_FIFO_POLICY_H_

#include <map>
#include <set>
#include <string>

#include "scheduler/core/policy.h"

namespace muster::scheduler {

// Strict order of arrival in each queue, with best fit, and with no priorities,
// guarantees, preemption or backfill. Replays compare the default policy with
// it.
class FifoPolicy final : public Policy {
 public:
  absl::Status Admit(const ClusterState& state, const JobSpec& spec,
                     const User& owner) override;
  void Add(const ClusterState& state, const Job& job,
           absl::Duration since) override;
  void Remove(const Job& job) override;
  absl::Duration Schedule(const ClusterState& state, Actions& actions) override;
  Scaling Scale(const ClusterState& /*state*/) override { return {}; }
  WaitReason Explain(const ClusterState& state, const Job& job) override;
  WaitForecast Forecast(const ClusterState& /*state*/,
                        const Job& /*job*/) override {
    return {};
  }

 private:
  std::map<std::string, std::set<JobId>> queues_;  // None is empty.
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_FIFO_POLICY_H_
