#ifndef MUSTER_SCHEDULER_CORE_ORDER_QUEUE_H_
#define MUSTER_SCHEDULER_CORE_ORDER_QUEUE_H_

#include <map>
#include <set>
#include <string>

#include "scheduler/core/changes.h"
#include "scheduler/core/cluster_state.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/core/node.h"
#include "scheduler/core/nodes.h"

namespace muster::scheduler {

// Collects which tasks have changed, and makes their agents' orders of that.
class OrderQueue {
 public:
  OrderQueue(const ClusterState& state, Nodes& nodes)
      : state_(state), nodes_(nodes) {}

  void TakeChanges(Changes& changes);

  // Sends the tasks that still run their assignments anew.
  void TellTasks(const Job& job);
  // Undoes that, for a task that no agent has heard of.
  void Withdraw(const Node& node, TaskId id) {
    changed_tasks_[node.info.name].erase(id);
  }
  void ReleaseTask(const Node& node, TaskId id) {
    changed_tasks_[node.info.name].insert(id);
  }
  // The first orders of a stream name all of the node's tasks.
  void BeginStream(Node& node) {
    node.orders_sent = 0;
    changed_tasks_[node.info.name];
  }

 private:
  Orders OrdersFor(Node& node, const std::set<TaskId>& changed);

  const ClusterState& state_;
  Nodes& nodes_;
  std::map<std::string, std::set<TaskId>> changed_tasks_;  // By node.
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_ORDER_QUEUE_H_
