#ifndef MUSTER_SCHEDULER_POLICY_TIMELINE_H_
#define MUSTER_SCHEDULER_POLICY_TIMELINE_H_

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "scheduler/policy/limits.h"
#include "scheduler/policy/what_if_state.h"

namespace muster::scheduler {

// When room comes free, if every job stays as long as it may. Times are by the
// steady clock, and infinite where a job without a time limit is in the way.
class Timeline {
 public:
  using EndOf = absl::FunctionRef<absl::Duration(const Portion&)>;

  // For a node to hold a task. The least is the best.
  struct Wait {
    auto operator<=>(const Wait&) const = default;

    absl::Duration until;
    int jobs_without_limit = 0;
    int missing_milligpus = 0;
  };

  struct Booking {
    absl::Duration start;
    std::vector<TaskPlacement> placements;
    // For each placement, what others can hold on its node without delaying the
    // start.
    std::vector<Resources> spare;
  };

  // The arguments must outlive it.
  Timeline(const ClusterState& state, const WhatIfState& what_if, EndOf end_of)
      : state_(state), what_if_(what_if), end_of_(end_of) {}

  // The first time that some of these nodes hold the job. Unset if even empty
  // they do not.
  std::optional<Booking> Earliest(const Demand& demand,
                                  std::span<const Node* const> nodes);
  // Unset if even empty it is too small.
  std::optional<Wait> WaitOn(const Node& node, const Demand& demand, int gpus);
  // The first time that the limit leaves room for its `need`.
  absl::Duration Earliest(const Limit& limit);
  // Lets a job have the booking from `start`, which is no earlier than the
  // booking's, until `end`.
  void Book(const Booking& booking, const Limits& limits, absl::Duration start,
            absl::Duration end);

 private:
  template <typename Amount>
  struct Track {
    absl::Duration from;
    Amount free;
    // What comes free later, earliest first.
    std::vector<std::pair<absl::Duration, Amount>> endings;
  };

  // Also gives the `resources` that the node then has.
  std::optional<Wait> WaitOn(const Node& node, const Demand& demand, int gpus,
                             Resources& resources);
  Track<Resources>& TrackOf(const Node& node);
  Track<int64_t>& TrackOf(const Limit& limit);
  std::optional<Booking> EarliestFor(const Demand& demand,
                                     const std::vector<int>& counts,
                                     std::span<const Node* const> nodes);

  const ClusterState& state_;
  const WhatIfState& what_if_;
  EndOf end_of_;
  absl::flat_hash_map<const Node*, Track<Resources>> nodes_;
  absl::flat_hash_map<std::pair<Limit::Kind, const Use*>, Track<int64_t>>
      limits_;
};

// When the job's time limit and grace run out.
absl::Duration LatestEnd(const ClusterState& state, const Portion& portion);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_TIMELINE_H_
