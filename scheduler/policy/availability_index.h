#ifndef MUSTER_SCHEDULER_POLICY_AVAILABILITY_INDEX_H_
#define MUSTER_SCHEDULER_POLICY_AVAILABILITY_INDEX_H_

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "scheduler/core/cluster_state.h"
#include "scheduler/policy/timeline.h"

namespace muster::scheduler {

// Keeps the nodes in the order in which they come free for a kind of task, from
// pass to pass, so that a reservation need not look at them all.
class AvailabilityIndex {
 public:
  using IsOpen = absl::FunctionRef<bool(const Node&)>;

  // A few of the group's allowed nodes and slots, among which
  // Timeline::Earliest chooses as it would among all. `unusual` must have each
  // node for which the timeline's what-if state or ends are not the state's
  // own.
  std::vector<const Node*> Shortlist(const ClusterState& state,
                                     const NodeGroup& group, Demand demand,
                                     std::vector<const Node*> unusual,
                                     IsOpen is_allowed);

 private:
  using Entry = std::pair<Timeline::Wait, const Node*>;
  struct Sooner {
    bool operator()(const Entry& a, const Entry& b) const {
      return a.first != b.first ? a.first < b.first
                                : ByName()(a.second, b.second);
    }
  };
  // For tasks of one number of GPUs.
  struct Ranking {
    uint64_t revision = 0;
    std::set<Entry, Sooner> settled;
    absl::flat_hash_map<const Node*, Timeline::Wait> waits;  // Of those.
    // A job there is starting or stopping, so its end moves with the clock.
    std::set<const Node*> unsettled;
  };
  struct Kind {
    // With the most GPUs that each could give, most first.
    std::vector<std::pair<int, const Node*>> widest;
    std::map<int, Ranking> by_gpus;
  };

  Kind& KindOf(const ClusterState& state, const NodeGroup& group,
               const Demand& demand);
  static void Update(const ClusterState& state, const NodeGroup& group,
                     const Demand& demand, int gpus, Ranking& ranking);

  std::map<std::pair<const NodeGroup*, Demand>, Kind> kinds_;
  uint64_t nodes_version_ = 0;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_AVAILABILITY_INDEX_H_
