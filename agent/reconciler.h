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

  // Orders that the stream has already brought are ignored.
  Actions Receive(const v1::AttachResponse& orders);

  // The scheduler hears nothing of a task that was released.
  Actions Record(const v1::TaskReport& report);
  void Record(const v1::Health& health);

  // Nothing is left of a task that was released.
  Actions Forget(const TaskKey& key);

  bool HasUpdates() const { return !unsent_.empty() || health_unsent_; }
  // What has changed since it was last taken.
  v1::AttachRequest TakeUpdates();
  // All that there is to say, for a new stream. The caller adds the machine to
  // its Hello.
  v1::AttachRequest BeginStream();

 private:
  void Release(const TaskKey& key, Actions& actions);
  void StartDeferred(Actions& actions);

  std::map<TaskKey, v1::TaskReport> tasks_;
  // Those of `tasks_` that the caller has not been told to start.
  std::map<TaskKey, v1::Assignment> deferred_;
  // Released, and not yet cleared away.
  std::set<TaskKey> leaving_;
  // Those of them that may still run. The scheduler counts their GPUs as free,
  // so new tasks wait for their exit.
  std::set<TaskKey> abandoned_;
  std::set<TaskKey> unsent_;
  v1::Health health_;
  bool health_unsent_ = false;
  int64_t orders_revision_ = 0;
  int64_t streams_ = 0;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_RECONCILER_H_
