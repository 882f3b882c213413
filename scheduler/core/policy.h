// What the core needs from a scheduling policy.

#ifndef MUSTER_SCHEDULER_CORE_POLICY_H_
#define MUSTER_SCHEDULER_CORE_POLICY_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "scheduler/core/cluster_state.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/node.h"

namespace muster::scheduler {

// Why a job waits, as recorded when it was passed over.
struct WaitReason {
  // As in muster.v1.Reason.
  enum class Kind : uint8_t {
    kResources = 1,
    kItsTurn,
    kNoSuitableNodes,
    kQueueLimit = 19,
    kUserLimit,
    kArrayLimit,
    kPreempting,
    kNodesStarting = 29,
    kProviderFailed
  };

  Kind kind = Kind::kItsTurn;
  std::string summary;
};

// The rest of the story, which costs more to work out.
struct WaitForecast {
  std::vector<std::string> details;
  std::vector<JobId> first_ahead;
  int64_t jobs_ahead = 0;
  // If jobs run to their time limits, and no new one goes first.
  std::optional<absl::Duration> starts_in;
  // Options, with each of which a job like it would start now. The mildest come
  // first.
  std::vector<std::string> starts_now_with;
};

// What is to become of the pools. The times are by the steady clock.
struct Scaling {
  std::vector<std::string> to_start;
  std::vector<std::string> to_retire;
  // When time alone may call for another decision.
  absl::Duration next_change = absl::InfiniteDuration();
  // No other is made for this long.
  absl::Duration rest;
};

// Decides who goes next, where, and at whose cost. Like the core it has no
// clock, thread or I/O. One policy serves one state.
class Policy {
 public:
  // The state shows each as soon as it returns, and Add and Remove may be
  // called meanwhile.
  class Actions {
   public:
    // With one allocation for each node rank.
    virtual void Start(JobId id, std::vector<TaskAllocation> allocations,
                       SchedulingInfo scheduling) = 0;
    // For an elastic job that has started in this pass: it gets these instead.
    virtual void Enlarge(JobId id, std::vector<TaskAllocation> allocations) = 0;
    // To preempt it, or to resize it.
    virtual void Stop(JobId id, Interruption interruption) = 0;
    // The job will start once others have stopped.
    virtual void Promise(JobId id) = 0;

   protected:
    ~Actions() = default;
  };

  virtual ~Policy() = default;

  // OUT_OF_RANGE if it could not run even with the known nodes empty.
  virtual absl::Status Admit(const ClusterState& state, const JobSpec& spec,
                             const User& owner) = 0;
  // A job joins or leaves `state.waiting`. `since` is by the steady clock.
  virtual void Add(const ClusterState& state, const Job& job,
                   absl::Duration since) = 0;
  virtual void Remove(const Job& job) = 0;
  // One pass. Returns when, by the steady clock, time alone may call for
  // another.
  virtual absl::Duration Schedule(const ClusterState& state,
                                  Actions& actions) = 0;
  // Right after a pass.
  virtual Scaling Scale(const ClusterState& state) = 0;

  // For a job that the last pass left waiting, with no change to the state
  // since.
  virtual WaitReason Explain(const ClusterState& state, const Job& job) = 0;
  virtual WaitForecast Forecast(const ClusterState& state, const Job& job) = 0;
  // On the same terms: the jobs with large inputs that are to start next, with
  // the nodes that they are most likely to get.
  using Places = std::vector<std::pair<JobId, const Node*>>;
  virtual Places NextInLine() { return {}; }
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_POLICY_H_
