#ifndef MUSTER_AGENT_AGENT_H_
#define MUSTER_AGENT_AGENT_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "agent/cache/prefetcher.h"
#include "agent/identity.h"
#include "agent/reconciler.h"
#include "agent/tasks/task_runner.h"
#include "common/rpc/connection.h"

namespace muster::agent {

// Holds the control stream, and keeps a runner for each task that should exist.
// It must last as long as the process, since the runners' threads report to it.
class Agent {
 public:
  // Tunnels get a connection of their own, so that typing waits for no upload.
  Agent(const NodeContext& node, Identity identity, Connection tunnels)
      : node_(node),
        identity_(std::move(identity)),
        tunnels_(std::move(tunnels)),
        prefetcher_(*node.cache, [&node] { node.health->LookAgain(); }) {}

  // Takes over the tasks that an earlier agent left, and begins to watch the
  // node's health.
  absl::Status Start();

  // Connects, and connects again whenever the stream breaks; jobs run on
  // meanwhile. Returns only when the scheduler refuses this agent.
  absl::Status Serve(const Connection& connection);

  // For a machine that shuts down, once its tasks have stopped. Returns when
  // what they left is with the scheduler, or else safe on this disk.
  void AwaitDelivery();

 private:
  void Adopt(const TaskDirectory& directory);
  absl::Status ServeOneStream(const Connection& connection);
  wire::Hello MakeHello() const;
  // Returns false for orders about tasks, which are the reconciler's.
  bool AnswerAside(const wire::AttachResponse& orders);
  wire::InspectionReply Inspect(int64_t number) const;
  void Perform(const Reconciler::Actions& actions)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void StartRunner(const wire::Assignment& assignment, bool adopted)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const NodeContext& node_;
  Identity identity_;
  const Connection tunnels_;
  Prefetcher prefetcher_;
  int64_t epoch_ = 0;  // The highest that a scheduler has had.

  absl::Mutex mutex_;
  Reconciler reconciler_ ABSL_GUARDED_BY(mutex_);
  std::map<TaskKey, std::shared_ptr<TaskRunner>> runners_
      ABSL_GUARDED_BY(mutex_);
  std::optional<wire::InspectionReply> inspection_ ABSL_GUARDED_BY(mutex_);
  bool stream_open_ ABSL_GUARDED_BY(mutex_) = false;
  bool scheduler_listens_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_AGENT_H_
