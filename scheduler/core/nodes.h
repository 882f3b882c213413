#ifndef MUSTER_SCHEDULER_CORE_NODES_H_
#define MUSTER_SCHEDULER_CORE_NODES_H_

#include <set>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "scheduler/core/changes.h"
#include "scheduler/core/cluster_state.h"
#include "scheduler/core/events.h"
#include "scheduler/core/failure_streaks.h"
#include "scheduler/core/job.h"
#include "scheduler/core/node.h"
#include "scheduler/core/node_index.h"
#include "scheduler/core/timers.h"

namespace muster::scheduler {

// Owns the nodes, and sets aside those that fail job after job.
class Nodes {
 public:
  Nodes(ClusterState& state, NodeIndex& index, Timeouts timeouts)
      : state_(state), own_(state), index_(index), timeouts_(timeouts) {}

  void Load(const SavedState& saved);
  void TakeChanges(Changes& changes);
  // Ends the probations that are over.
  void Expire();
  absl::Duration NextDeadline() const { return probations_.Next(); }

  Node& Add(const std::string& name);
  // For one without tasks.
  void Remove(const std::string& name);
  Node& Get(const std::string& name) { return own_.nodes.at(name); }
  absl::StatusOr<Node*> Find(std::string_view name);
  void MarkChanged(const std::string& name) { changed_nodes_.insert(name); }
  // The same, for a change that the policy should see.
  void Touch(Node& node);

  void SetAside(Node& node, std::string words, bool on_probation);
  // By the job's last attempt, which has just ended.
  void Judge(const Job& job);
  // Forgets the failures that were held against it.
  void ClearRecord(const std::string& name);

 private:
  const ClusterState& state_;
  NodesState& own_;
  NodeIndex& index_;
  const Timeouts timeouts_;
  FailureStreaks streaks_;
  Timers<std::string> probations_;  // Of suspects too.
  std::set<std::string> changed_nodes_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_NODES_H_
