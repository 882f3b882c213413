#ifndef MUSTER_SCHEDULER_AGENTS_TUNNELS_H_
#define MUSTER_SCHEDULER_AGENTS_TUNNELS_H_

#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "grpcpp/impl/service_type.h"
#include "grpcpp/server_context.h"
#include "grpcpp/support/sync_stream.h"
#include "scheduler/agents/agent_hub.h"
#include "scheduler/api/backend.h"

namespace muster::scheduler {

// Joins a client's stream to one that the job's agent opens for it, and passes
// messages both ways, each at its reader's pace. Safe for any number of
// threads.
class Tunnels {
 public:
  using ClientStream =
      grpc::ServerReaderWriter<v1::OpenTunnelResponse, v1::OpenTunnelRequest>;
  using AgentStream = grpc::ServerReaderWriter<wire::ServeTunnelResponse,
                                               wire::ServeTunnelRequest>;

  Tunnels(const Backend& backend, AgentHub& hub)
      : backend_(backend), hub_(hub) {}

  // The two calls. Each returns when its tunnel is over.
  absl::Status Open(grpc::ServerContext& context, ClientStream& client);
  absl::Status Serve(grpc::ServerContext& context, AgentStream& agent);

 private:
  struct Tunnel;

  // Has the agent of the target's node call Serve.
  absl::Status Order(const std::string& id, const v1::TunnelTarget& target);

  const Backend& backend_;
  AgentHub& hub_;
  absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<Tunnel>> open_ ABSL_GUARDED_BY(mutex_);
};

// muster.v1.TunnelService.
std::unique_ptr<grpc::Service> MakeTunnelService(Tunnels& tunnels);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AGENTS_TUNNELS_H_
