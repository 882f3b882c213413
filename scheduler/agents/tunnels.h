#ifndef MUSTER_SCHEDULER_AGENTS_TUNNELS_H_
#define MUSTER_SCHEDULER_AGENTS_TUNNELS_H_

#include <map>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "grpcpp/impl/service_type.h"
#include "grpcpp/server_context.h"
#include "grpcpp/support/sync_stream.h"
#include "scheduler/agents/agent_hub.h"
#include "scheduler/api/call.h"
#include "scheduler/engine/engine.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

// Joins a client's stream to one that the job's agent opens for it, and passes
// messages both ways, each at its reader's pace. A tunnel holds no thread. Safe
// for any number of threads.
class Tunnels {
 public:
  using ClientReactor =
      grpc::ServerBidiReactor<v1::OpenTunnelRequest, v1::OpenTunnelResponse>;
  using AgentReactor = grpc::ServerBidiReactor<wire::ServeTunnelRequest,
                                               wire::ServeTunnelResponse>;

  Tunnels(const Authenticator& auth, Store& store, Engine& engine,
          AgentHub& hub)
      : auth_(auth), store_(store), engine_(engine), hub_(hub) {}

  // The two calls. Each result deletes itself when its stream is over.
  ClientReactor* Open(grpc::CallbackServerContext& context);
  AgentReactor* Serve(grpc::CallbackServerContext& context);

 private:
  class ClientEnd;
  class AgentEnd;

  // Has the agent of the task's node call Serve.
  void Order(wire::TunnelOrder order, std::string node);
  // Does nothing if that tunnel is over.
  void WithClient(const std::string& id,
                  absl::FunctionRef<void(ClientEnd&)> act);

  const Authenticator auth_;
  Store& store_;
  Engine& engine_;
  AgentHub& hub_;

  // Guards both ends of every tunnel too.
  absl::Mutex mutex_;
  std::map<std::string, ClientEnd*> open_;
};

// muster.v1.TunnelService.
std::unique_ptr<grpc::Service> MakeTunnelService(Tunnels& tunnels);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AGENTS_TUNNELS_H_
