#ifndef MUSTER_AGENT_RECONCILER_H_
#define MUSTER_AGENT_RECONCILER_H_

#include <compare>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "muster/agent/v1/agent.pb.h"

namespace muster::agent {

struct TaskKey {
  explicit TaskKey(const v1::TaskId& id)
      : job(id.job()), attempt(id.attempt()), node_rank(id.node_rank()) {}
  auto operator<=>(const TaskKey&) const = default;

  int64_t job;
  int attempt;
  int node_rank;
};

// Compares the tasks that should exist with those that do, and remembers what
// the scheduler has yet to hear. Like the scheduler's core it is pure: the
// caller starts and stops the tasks.
class Reconciler {
 public:
  struct Actions {
    std::vector<v1::Assignment> start;
    std::vector<v1::Assignment> update;
    std::vector<TaskKey> release;
  };

  // For a task that was found on the disk.
  void Adopt(const v1::TaskId& id);
  Actions Receive(const v1::AttachResponse& orders);
  // Ignored for a task that was released.
  void Record(const v1::TaskReport& report);

  bool HasNews() const { return !unsent_.empty(); }
  // The reports that changed since they were last taken.
  v1::AttachRequest TakeNews();
  // Every task's report, for a new stream.
  v1::AttachRequest TakeAll();

 private:
  std::map<TaskKey, v1::TaskReport> tasks_;
  std::set<TaskKey> unsent_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_RECONCILER_H_
