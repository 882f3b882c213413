#ifndef MUSTER_AGENT_AGENT_H_
#define MUSTER_AGENT_AGENT_H_

#include <map>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "agent/identity.h"
#include "agent/reconciler.h"
#include "agent/tasks/task_runner.h"
#include "common/rpc/connection.h"

namespace muster::agent {

// Holds the control stream, and keeps a runner for each task that should exist.
// It must last as long as the process, since the runners' threads report to it.
class Agent {
 public:
  Agent(const NodeContext& node, Identity identity)
      : node_(node), identity_(std::move(identity)) {}

  // Takes over the tasks that an earlier agent left.
  absl::Status AdoptTasks();

  // Connects, and connects again whenever the stream breaks; jobs run on
  // meanwhile. Returns only when the scheduler refuses this agent.
  absl::Status Serve(const Connection& connection);

 private:
  absl::Status ServeOneStream(const Connection& connection);
  wire::Hello MakeHello() const;
  void Obey(const wire::AttachResponse& orders);
  void StartRunner(const wire::Assignment& assignment, bool adopted)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const NodeContext& node_;
  Identity identity_;

  absl::Mutex mutex_;
  Reconciler reconciler_ ABSL_GUARDED_BY(mutex_);
  std::map<TaskKey, std::shared_ptr<TaskRunner>> runners_
      ABSL_GUARDED_BY(mutex_);
  // Tasks that the scheduler gave up while they ran. It counts their GPUs as
  // free, so new tasks wait for their exit.
  std::vector<std::shared_ptr<TaskRunner>> abandoned_ ABSL_GUARDED_BY(mutex_);
  bool stream_open_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_AGENT_H_
