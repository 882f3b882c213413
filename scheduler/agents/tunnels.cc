#include "scheduler/agents/tunnels.h"

#include <algorithm>
#include <array>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "common/base/exit_codes.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/connection.h"
#include "muster/v1/tunnel_service.grpc.pb.h"
#include "scheduler/api/call.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/rights.h"

namespace muster::scheduler {

// The client's thread writes to the agent, and the agent's thread to the
// client.
struct Tunnels::Tunnel {
  Tunnel(grpc::ServerContext& context, ClientStream& stream, Caller opener)
      : caller(std::move(opener)), client_context(context), client(stream) {}

  const Caller caller;

  // Once the agent has joined, these two are valid until `over`.
  grpc::ServerContext& client_context;
  ClientStream& client;
  absl::Notification over;

  absl::Mutex mutex;
  // Set by the agent that joins, or by the client if none does in time.
  bool settled ABSL_GUARDED_BY(mutex) = false;
  AgentStream* agent ABSL_GUARDED_BY(mutex) = nullptr;
};

namespace {

// Each takes three threads.
constexpr size_t kMaxTunnels = 512;
constexpr int64_t kMaxTunnelsOfAUser = 128;  // On a team's cluster.
constexpr absl::Duration kPatienceWithAgent = absl::Seconds(20);
constexpr absl::Duration kClientCheckInterval = absl::Milliseconds(200);

absl::Status CheckTarget(const v1::TunnelTarget& target, const Job& job) {
  const std::array kinds = {!target.command().empty(), target.shell(),
                            target.port() != 0};
  if (std::ranges::count(kinds, true) != 1 || target.port() < 0 ||
      target.port() > 65535)
    return absl::InvalidArgumentError(
        "target: give one of a command, shell, and a port from 1 to 65535");
  const int64_t id = target.job();
  if (target.shell() && !job.spec->interactive)
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", id, " is not interactive; for a shell in it: muster exec ", id,
        " -- bash"));
  if (job.State() != JobState::kRunning)
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", id, job.end_time ? " has ended" : " is not running",
        "; `muster why ", id, "` says how it stands"));
  const std::vector<Task>& tasks = job.LiveAttempt()->tasks;
  if (target.node_rank() >= 0 && target.node_rank() < std::ssize(tasks))
    return absl::OkStatus();
  return absl::NotFoundError(
      absl::StrCat("job ", id, " has no node of rank ", target.node_rank(),
                   "; its nodes are 0 to ", tasks.size() - 1));
}

// Returns once the tunnel's end is sent, or the client is gone.
void PassResponses(Tunnels::AgentStream& agent, Tunnels::ClientStream& client) {
  for (wire::ServeTunnelRequest message; agent.Read(&message);) {
    if (!client.Write(message.response()) || message.response().has_end())
      return;
  }
  v1::OpenTunnelResponse lost;
  lost.mutable_end()->set_exit_code(kExitMusterFailed);
  lost.mutable_end()->set_failure("the connection to the node's agent broke");
  client.Write(lost);
}

class TunnelService final : public v1::TunnelService::Service {
 public:
  explicit TunnelService(Tunnels& tunnels) : tunnels_(tunnels) {}

  grpc::Status OpenTunnel(grpc::ServerContext* context,
                          Tunnels::ClientStream* stream) override {
    return ToGrpc(tunnels_.Open(*context, *stream));
  }

 private:
  Tunnels& tunnels_;
};

}  // namespace

absl::Status Tunnels::Open(grpc::ServerContext& context, ClientStream& client) {
  RETURN_IF_ERROR(AdmitCaller(backend_, context).status());
  wire::ServeTunnelResponse message;
  v1::OpenTunnelRequest& request = *message.mutable_request();
  if (!client.Read(&request))
    return absl::InvalidArgumentError("target: is missing");
  // Anew, since that message may have been long in coming.
  ASSIGN_OR_RETURN(const Caller caller, CallerOf(backend_, context));
  RETURN_IF_ERROR(CheckMayChange(backend_, caller, request.target().job()));
  const std::string id = RandomHex(16);
  const auto tunnel = std::make_shared<Tunnel>(context, client, caller);
  {
    const absl::MutexLock lock(mutex_);
    const bool has_their_share =
        caller.is_of_team &&
        std::ranges::count_if(open_, [&](const auto& other) {
          return other.second->caller.name == caller.name;
        }) >= kMaxTunnelsOfAUser;
    if (has_their_share || open_.size() >= kMaxTunnels)
      return absl::ResourceExhaustedError(absl::StrCat(
          "the limit of ", has_their_share ? kMaxTunnelsOfAUser : kMaxTunnels,
          " shells, commands and forwarded connections is "
          "reached; close some, and try again"));
    open_[id] = tunnel;
  }
  const absl::Cleanup forget = [&] {
    const absl::MutexLock lock(mutex_);
    open_.erase(id);
  };
  RETURN_IF_ERROR(Order(id, request.target()));
  {
    const absl::MutexLock lock(tunnel->mutex);
    tunnel->mutex.AwaitWithTimeout(absl::Condition(&tunnel->settled),
                                   kPatienceWithAgent);
    if (!std::exchange(tunnel->settled, true))
      return absl::UnavailableError(
          "the agent of the job's node did not answer; `muster nodes` shows "
          "how it is");
  }
  const auto pass = [&](const wire::ServeTunnelResponse& passed) {
    const absl::MutexLock lock(tunnel->mutex);
    if (tunnel->agent != nullptr) tunnel->agent->Write(passed);
  };
  pass({});  // Tells the agent that the client is still here.
  request.clear_target();
  do {
    pass(message);
  } while (client.Read(&request));
  request.Clear();
  request.set_input_closed(true);
  if (!context.IsCancelled()) pass(message);
  tunnel->over.WaitForNotification();
  return absl::OkStatus();
}

absl::Status Tunnels::Order(const std::string& id,
                            const v1::TunnelTarget& target) {
  ASSIGN_OR_RETURN(const Job job, RequireSingleJob(backend_, target.job()));
  RETURN_IF_ERROR(CheckTarget(target, job));
  const std::string& name =
      job.LiveAttempt()->tasks[target.node_rank()].grant.node;
  std::optional<SessionId> session;
  RETURN_IF_ERROR(backend_.engine.Call([&](Cluster& cluster) {
    if (const auto node = cluster.state().nodes.find(name);
        node != cluster.state().nodes.end())
      session = node->second.session;
    return absl::OkStatus();
  }));
  if (!session)
    return absl::UnavailableError(absl::StrCat(
        "the agent of ", name,
        " is not connected; try again once `muster nodes` shows it ready"));
  wire::AttachResponse response;
  wire::TunnelOrder& order = *response.mutable_tunnel();
  order.set_id(id);
  order.mutable_task()->set_job(target.job());
  order.mutable_task()->set_attempt(job.LiveAttempt()->number);
  order.mutable_task()->set_node_rank(target.node_rank());
  *order.mutable_target() = target;
  hub_.Send(*session, std::move(response));
  return absl::OkStatus();
}

absl::Status Tunnels::Serve(grpc::ServerContext& context, AgentStream& agent) {
  std::shared_ptr<Tunnel> tunnel;
  if (wire::ServeTunnelRequest first; agent.Read(&first)) {
    const absl::MutexLock lock(mutex_);
    if (const auto found = open_.find(first.id()); found != open_.end())
      tunnel = found->second;
  }
  if (tunnel == nullptr)
    return absl::NotFoundError("the tunnel's client has left");
  {
    const absl::MutexLock lock(tunnel->mutex);
    if (std::exchange(tunnel->settled, true))
      return absl::NotFoundError("the tunnel's client has left");
    tunnel->agent = &agent;
  }
  // Both directions may be stuck on the agent, so a third thread looks for a
  // client that has gone.
  absl::Notification passed;
  std::thread passer([&] {
    PassResponses(agent, tunnel->client);
    passed.Notify();
  });
  while (!passed.WaitForNotificationWithTimeout(kClientCheckInterval) &&
         !IsAbandoned(backend_, tunnel->client_context, tunnel->caller)) {
  }
  // A client whose token was revoked is still there.
  if (!passed.HasBeenNotified()) tunnel->client_context.TryCancel();
  context.TryCancel();
  passer.join();
  {
    const absl::MutexLock lock(tunnel->mutex);
    tunnel->agent = nullptr;
  }
  tunnel->over.Notify();
  return absl::OkStatus();
}

std::unique_ptr<grpc::Service> MakeTunnelService(Tunnels& tunnels) {
  return std::make_unique<TunnelService>(tunnels);
}

}  // namespace muster::scheduler
