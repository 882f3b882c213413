#ifndef MUSTER_SCHEDULER_POLICY_PRIORITY_POLICY_H_
#define MUSTER_SCHEDULER_POLICY_PRIORITY_POLICY_H_

#include <cstdint>
#include <map>
#include <optional>

#include "scheduler/core/policy.h"
#include "scheduler/policy/placement.h"

namespace muster::scheduler {

// Starts jobs by priority, then by arrival.
//
// A job that does not fit yet holds back those behind it, or a stream of small
// jobs would starve a large one. There are two exceptions, where holding back
// would gain it nothing: jobs without GPUs pass one that lacks only GPUs, and
// all jobs pass one that the online nodes could not hold even if empty.
class PriorityPolicy final : public Policy {
 public:
  absl::Status Admit(const ClusterState& state, const Demand& demand) override;
  void Schedule(const ClusterState& state, Start start) override;
  WaitReason Explain(const ClusterState& state, const Job& job) const override;

 private:
  struct Verdict {
    Refusal refusal;
    bool fits_when_empty = false;
  };

  // Forgets the refusals if what is free has changed since they were made.
  void ExpireVerdicts(const ClusterState& state);
  std::optional<Turn> BlockerOf(const Demand& demand) const;

  std::map<Demand, Verdict> verdicts_;
  uint64_t verdicts_version_ = 0;
  // The first job, in the last pass, that held back those with GPUs, or all.
  std::optional<Turn> blocks_gpu_jobs_;
  std::optional<Turn> blocks_all_jobs_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_PRIORITY_POLICY_H_
