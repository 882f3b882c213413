#ifndef MUSTER_SCHEDULER_CORE_NODE_INDEX_H_
#define MUSTER_SCHEDULER_CORE_NODE_INDEX_H_

#include "scheduler/core/cluster_state.h"
#include "scheduler/core/node.h"
#include "scheduler/core/timers.h"

namespace muster::scheduler {

// What a task of the job's last attempt holds on its node, less what is extra.
Resources BaseOf(const Job& job, int node_rank, const Node& node);

// Keeps what the policy looks nodes up by: their groups, what is free on each,
// and their revisions. It changes only what follows from the other parts'
// state.
class NodeIndex {
 public:
  NodeIndex(ClusterState& state, PassTimer& passes)
      : state_(state), passes_(passes) {}

  // After a change of the node's tasks.
  void Recount(Node& node);
  // After a change of one of its jobs that the policy should see.
  void Revise(const Node& node);
  // After any other change of the node.
  void Reindex(Node& node);
  // Before its hardware changes. Reindex must follow.
  void LeaveGroups(Node& node);
  void Remove(Node& node) {
    LeaveGroups(node);
    state_.nodes_by_revision.erase(node.revision);
  }
  // After a change of a queue or a pool.
  void RebuildGroups();

 private:
  ClusterState& state_;
  PassTimer& passes_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_NODE_INDEX_H_
