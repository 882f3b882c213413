#include "scheduler/agents/tunnels.h"

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/clock.h"
#include "common/base/exit_codes.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/connection.h"
#include "grpcpp/alarm.h"
#include "muster/v1/tunnel_service.grpc.pb.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/rights.h"
#include "scheduler/auth/caller.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {

namespace {

constexpr size_t kMaxTunnels = 512;
constexpr int64_t kMaxTunnelsOfAUser = 128;  // On a team's cluster.
constexpr absl::Duration kAgentTimeout = absl::Seconds(20);
constexpr absl::Duration kClientCheckInterval = absl::Seconds(1);

absl::Status CheckTarget(const v1::TunnelTarget& target, const Job& job) {
  const std::array kinds = {!target.command().empty(), target.shell(),
                            target.ssh(), target.port() != 0};
  if (std::ranges::count(kinds, true) != 1 || target.port() < 0 ||
      target.port() > 65535)
    return absl::InvalidArgumentError(
        "target: give one of a command, shell, ssh, and a port from 1 to "
        "65535");
  const int64_t id = target.job();
  if (target.shell() && !job.spec->message.interactive())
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

// One of a tunnel's two streams. The next message is read only once the last
// has been written to the other, and so nothing is queued.
template <typename In, typename Out>
class StreamEnd : public grpc::ServerBidiReactor<In, Out> {
 public:
  // These need the mutex, and do nothing once the stream is closed.
  void ReadNext() {
    if (!closing_ && !std::exchange(is_reading_, true)) this->StartRead(&in_);
  }

  void Send(Out message) {
    if (closing_) return;
    outbox_.push_back(std::move(message));
    if (outbox_.size() == 1) this->StartWrite(&outbox_.front());
  }

  // What was sent is delivered first, unless the status is an error.
  void Close(const absl::Status& status) {
    if (closing_) return;
    closing_ = status;
    if (outbox_.empty()) return this->Finish(ToGrpc(status));
    if (!status.ok()) context_.TryCancel();
  }

 protected:
  StreamEnd(absl::Mutex& mutex, grpc::CallbackServerContext& context)
      : mutex_(mutex), context_(context) {}

  // Called before Take, without the mutex, for what may be slow.
  virtual void Prepare(const In& /*message*/) {}
  // These are called with the mutex. A null message is the end of the input.
  virtual void Take(In* message) = 0;
  virtual void OnSent() = 0;
  virtual void OnGone() = 0;

  grpc::CallbackServerContext& context() const { return context_; }

 private:
  void OnReadDone(bool ok) final {
    if (ok) Prepare(in_);
    const absl::MutexLock lock(mutex_);
    is_reading_ = !ok;
    if (!closing_) Take(ok ? &in_ : nullptr);
  }

  void OnWriteDone(bool ok) final {
    const absl::MutexLock lock(mutex_);
    outbox_.pop_front();
    if (!ok) outbox_.clear();
    if (!outbox_.empty()) return this->StartWrite(&outbox_.front());
    if (closing_) return this->Finish(ToGrpc(*closing_));
    ok ? OnSent() : Close(absl::CancelledError());
  }

  void OnCancel() final {
    const absl::MutexLock lock(mutex_);
    Close(absl::CancelledError());
  }

  void OnDone() final {
    mutex_.lock();
    OnGone();
    mutex_.unlock();
    delete this;
  }

  absl::Mutex& mutex_;
  grpc::CallbackServerContext& context_;
  In in_;
  bool is_reading_ = false;
  std::deque<Out> outbox_;  // The front is being written.
  std::optional<absl::Status> closing_;
};

class TunnelService final : public v1::TunnelService::CallbackService {
 public:
  explicit TunnelService(Tunnels& tunnels) : tunnels_(tunnels) {}

  Tunnels::ClientReactor* OpenTunnel(
      grpc::CallbackServerContext* context) override {
    return tunnels_.Open(*context);
  }

 private:
  Tunnels& tunnels_;
};

}  // namespace

class Tunnels::AgentEnd final
    : public StreamEnd<wire::ServeTunnelRequest, wire::ServeTunnelResponse> {
 public:
  AgentEnd(Tunnels& tunnels, grpc::CallbackServerContext& context)
      : StreamEnd(tunnels.mutex_, context), tunnels_(tunnels) {}

  // The agent takes a cancellation for the end, whatever it is stuck on.
  void Leave() {
    client_ = nullptr;
    context().TryCancel();
    Close(absl::CancelledError());
  }

 private:
  void Take(wire::ServeTunnelRequest* message) override;
  void OnSent() override;
  void OnGone() override;

  Tunnels& tunnels_;
  ClientEnd* client_ = nullptr;
};

class Tunnels::ClientEnd final
    : public StreamEnd<v1::OpenTunnelRequest, v1::OpenTunnelResponse> {
 public:
  ClientEnd(Tunnels& tunnels, grpc::CallbackServerContext& context)
      : StreamEnd(tunnels.mutex_, context), tunnels_(tunnels) {}

  // Returns false if it is too late.
  bool Join(AgentEnd& agent) {
    if (std::exchange(was_joined_, true)) return false;
    agent_ = &agent;
    agent.Send({});  // Tells it that the client is still here.
    Pass(&first_);
    return true;
  }

  // Passes on the agent's last response.
  void End(v1::OpenTunnelResponse last) {
    std::exchange(agent_, nullptr)->Leave();
    Send(std::move(last));
    is_input_closed_ ? Close(absl::OkStatus()) : ReadNext();
  }

 private:
  void Prepare(const v1::OpenTunnelRequest& request) override {
    if (!job_) job_ = FindJob(request.target());
  }

  absl::StatusOr<Job> FindJob(const v1::TunnelTarget& target) {
    ASSIGN_OR_RETURN(caller_, AdmitCaller(tunnels_.auth_, context()));
    RETURN_IF_ERROR(CheckMayChange(tunnels_.store_, caller_, target.job()));
    return RequireSingleJob(tunnels_.store_, target.job());
  }

  void Take(v1::OpenTunnelRequest* request) override {
    if (!was_joined_) {
      const absl::Status begun =
          request == nullptr ? absl::InvalidArgumentError("target: is missing")
                             : Begin(*request);
      if (!begun.ok()) Close(begun);
      return;
    }
    is_input_closed_ = request == nullptr;
    if (agent_ != nullptr) return Pass(request);
    is_input_closed_ ? Close(absl::OkStatus()) : ReadNext();
  }

  void Pass(v1::OpenTunnelRequest* request) {
    wire::ServeTunnelResponse message;
    if (request != nullptr) {
      *message.mutable_request() = std::move(*request);
    } else if (context().IsCancelled()) {
      return;
    } else {
      message.mutable_request()->set_input_closed(true);
    }
    agent_->Send(std::move(message));
  }

  absl::Status Begin(v1::OpenTunnelRequest& request) {
    ASSIGN_OR_RETURN(const Job job, std::exchange(*job_, Job()));
    RETURN_IF_ERROR(CheckRoom());
    const v1::TunnelTarget& target = request.target();
    RETURN_IF_ERROR(CheckTarget(target, job));
    wire::TunnelOrder order;
    order.set_id(id_);
    order.mutable_task()->set_job(target.job());
    order.mutable_task()->set_attempt(job.LiveAttempt()->number);
    order.mutable_task()->set_node_rank(target.node_rank());
    *order.mutable_target() = target;
    tunnels_.open_[id_] = this;
    tunnels_.Order(
        std::move(order),
        job.LiveAttempt()->tasks[target.node_rank()].allocation.node);
    first_ = std::move(request);
    first_.clear_target();
    start_ = SteadyNow();
    CheckLater();
    return absl::OkStatus();
  }

  absl::Status CheckRoom() const {
    const bool has_their_share =
        caller_.is_of_team &&
        std::ranges::count_if(tunnels_.open_, [&](const auto& other) {
          return other.second->caller_.name == caller_.name;
        }) >= kMaxTunnelsOfAUser;
    if (!has_their_share && tunnels_.open_.size() < kMaxTunnels)
      return absl::OkStatus();
    return absl::ResourceExhaustedError(absl::StrCat(
        "the limit of ", has_their_share ? kMaxTunnelsOfAUser : kMaxTunnels,
        " shells, commands and forwarded connections is reached; close some, "
        "and try again"));
  }

  // Ends the tunnel of a revoked token, and one that no agent joins.
  void CheckLater() {
    alarm_ = grpc::Alarm();
    alarm_.Set(DeadlineIn(kClientCheckInterval), [&tunnels = tunnels_,
                                                  id = id_](bool is_due) {
      if (is_due)
        tunnels.WithClient(id, [](ClientEnd& client) { client.Check(); });
    });
  }

  void Check() {
    absl::Status status = CheckStillWanted(tunnels_.auth_, context(), caller_);
    if (!was_joined_ && SteadyNow() - start_ > kAgentTimeout)
      status.Update(
          absl::UnavailableError("the agent of the job's node did not answer; "
                                 "`muster nodes` shows how it is"));
    status.ok() ? CheckLater() : Close(status);
  }

  void OnSent() override {
    if (agent_ != nullptr) agent_->ReadNext();
  }

  void OnGone() override {
    tunnels_.open_.erase(id_);
    if (agent_ != nullptr) agent_->Leave();
  }

  Tunnels& tunnels_;
  const std::string id_ = RandomHex(16);
  Caller caller_;
  std::optional<absl::StatusOr<Job>> job_;  // Set by the first message.
  v1::OpenTunnelRequest first_;
  absl::Time start_;
  grpc::Alarm alarm_;
  AgentEnd* agent_ = nullptr;
  bool was_joined_ = false;
  bool is_input_closed_ = false;
};

void Tunnels::AgentEnd::Take(wire::ServeTunnelRequest* message) {
  if (message == nullptr) return Close(absl::CancelledError());
  if (client_ == nullptr) {
    const auto found = tunnels_.open_.find(message->id());
    if (found == tunnels_.open_.end() || !found->second->Join(*this))
      return Close(absl::NotFoundError("the tunnel's client has left"));
    client_ = found->second;
    ReadNext();
  } else if (message->response().has_end()) {
    client_->End(std::move(*message->mutable_response()));
  } else {
    client_->Send(std::move(*message->mutable_response()));
  }
}

void Tunnels::AgentEnd::OnSent() {
  if (client_ != nullptr) client_->ReadNext();
}

void Tunnels::AgentEnd::OnGone() {
  if (client_ == nullptr) return;
  v1::OpenTunnelResponse lost;
  lost.mutable_end()->set_exit_code(kExitMusterFailed);
  lost.mutable_end()->set_failure("the connection to the node's agent broke");
  lost.mutable_end()->set_broken(true);
  client_->End(std::move(lost));
}

Tunnels::ClientReactor* Tunnels::Open(grpc::CallbackServerContext& context) {
  const absl::MutexLock lock(mutex_);
  auto* end = new ClientEnd(*this, context);
  end->ReadNext();
  return end;
}

Tunnels::AgentReactor* Tunnels::Serve(grpc::CallbackServerContext& context) {
  const absl::MutexLock lock(mutex_);
  auto* end = new AgentEnd(*this, context);
  end->ReadNext();
  return end;
}

void Tunnels::Order(wire::TunnelOrder order, std::string node) {
  engine_.Post([this, order = std::move(order),
                name = std::move(node)](Cluster& cluster) {
    const auto node = cluster.state().nodes.find(name);
    if (node != cluster.state().nodes.end() && node->second.IsOnline()) {
      wire::AttachResponse response;
      *response.mutable_tunnel() = order;
      return hub_.Send(*node->second.stream_id, std::move(response));
    }
    WithClient(order.id(), [&](ClientEnd& client) {
      client.Close(absl::UnavailableError(absl::StrCat(
          "the agent of ", name,
          " is not connected; try again once `muster nodes` shows it ready")));
    });
  });
}

void Tunnels::WithClient(const std::string& id,
                         absl::FunctionRef<void(ClientEnd&)> act) {
  const absl::MutexLock lock(mutex_);
  if (const auto found = open_.find(id); found != open_.end())
    act(*found->second);
}

std::unique_ptr<grpc::Service> MakeTunnelService(Tunnels& tunnels) {
  return std::make_unique<TunnelService>(tunnels);
}

}  // namespace muster::scheduler
