// What the core needs from a scheduling policy.

#ifndef MUSTER_SCHEDULER_CORE_POLICY_H_
#define MUSTER_SCHEDULER_CORE_POLICY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "scheduler/core/cluster_state.h"

namespace muster::scheduler {

// Why a job waits, as recorded when it was passed over.
struct WaitReason {
  enum class Kind : uint8_t {
    kResources = 1,
    kItsTurn,
    kNoSuitableNodes
  };  // As in muster.v1.Reason.

  Kind kind = Kind::kItsTurn;
  std::string summary;
  std::vector<std::string> details;
};

// Decides who goes next and where. Like the core it has no clock, thread or
// I/O.
class Policy {
 public:
  // Starts a waiting job, with one grant for each node rank. The state shows it
  // as soon as the call returns.
  using Start = absl::FunctionRef<void(JobId, std::vector<Grant>)>;

  virtual ~Policy() = default;

  // OUT_OF_RANGE if the known nodes could not run it even when empty.
  virtual absl::Status Admit(const ClusterState& state,
                             const Demand& demand) = 0;

  // One pass, which starts every job that should start now.
  virtual void Schedule(const ClusterState& state, Start start) = 0;

  // Why the last pass left this job waiting.
  virtual WaitReason Explain(const ClusterState& state,
                             const Job& job) const = 0;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_POLICY_H_
