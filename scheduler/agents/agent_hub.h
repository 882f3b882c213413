#ifndef MUSTER_SCHEDULER_AGENTS_AGENT_HUB_H_
#define MUSTER_SCHEDULER_AGENTS_AGENT_HUB_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "grpcpp/support/server_callback.h"
#include "scheduler/agents/messages.h"
#include "scheduler/agents/tracker.h"
#include "scheduler/api/connected_agents.h"
#include "scheduler/auth/access_store.h"
#include "scheduler/auth/caller.h"
#include "scheduler/engine/engine.h"

namespace muster::scheduler {

// The agents' control streams: their reports become events of the engine, and
// committed orders go out to them. A stream costs no thread, and nothing here
// blocks. Safe for any number of threads.
class AgentHub final : public ConnectedAgents {
 public:
  using Reactor =
      grpc::ServerBidiReactor<wire::AttachRequest, wire::AttachResponse>;

  AgentHub(const AccessStore& access_store, std::string cluster_id,
           int64_t epoch, int64_t log_limit_bytes)
      : access_store_(access_store),
        cluster_id_(std::move(cluster_id)),
        epoch_(epoch),
        log_limit_bytes_(log_limit_bytes) {}

  // The result deletes itself when the stream is over.
  Reactor* Accept(Engine& engine, Caller caller);

  Tracker& tracker() { return tracker_; }

  void Send(const Orders& orders);
  // Is dropped if the stream is over.
  void Send(StreamId id, wire::AttachResponse response);
  // The agents connect again by themselves.
  void CloseAll(const absl::Status& cause);

  void OnAccessChanged() override;
  void AskForStacks(StreamId node, TaskId task, bool watch) override;
  // This one does block.
  std::vector<muster::v1::Inspection> Inspect() override;

 private:
  class AgentStream;

  void Close(StreamId id, const absl::Status& cause);

  wire::AttachResponse AccountsMessage() const;

  const AccessStore& access_store_;
  const std::string cluster_id_;
  const int64_t epoch_;
  const int64_t log_limit_bytes_;
  Tracker tracker_;
  // Guards the streams' own state too, so that none is deleted while in use.
  absl::Mutex mutex_;
  std::map<StreamId, AgentStream*> streams_ ABSL_GUARDED_BY(mutex_);
  uint64_t last_stream_id_ ABSL_GUARDED_BY(mutex_) = 0;

  struct Round {
    int64_t number = 0;
    absl::Time start;
    std::map<std::string, muster::v1::Inspection> answers;
  };
  absl::Mutex inspecting_ ABSL_ACQUIRED_BEFORE(mutex_);
  Round inspection_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AGENTS_AGENT_HUB_H_
