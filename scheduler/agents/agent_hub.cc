#include "scheduler/agents/agent_hub.h"

#include <algorithm>
#include <cstddef>
#include <deque>
#include <optional>
#include <set>
#include <utility>

#include "absl/log/log.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "common/base/status.h"
#include "common/rpc/connection.h"
#include "common/rpc/time_messages.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/events.h"

namespace muster::scheduler {
namespace {

// An agent this far behind starts afresh, from one complete message.
constexpr size_t kMaxUnsentMessages = 10'000;
constexpr absl::Duration kInspectionTimeout = absl::Seconds(5);

}  // namespace

class AgentHub::AgentStream final : public Reactor {
 public:
  AgentStream(AgentHub& hub, Engine& engine, StreamId id, Caller caller)
      : hub_(hub), engine_(engine), id_(id), caller_(std::move(caller)) {
    StartRead(&request_);
  }

  Engine& engine() const { return engine_; }

  // These five need the hub's mutex.
  bool is_closing() const { return closing_.has_value(); }
  bool has_greeted() const { return has_greeted_ && !closing_; }

  void OnAccessChanged(const wire::AttachResponse& accounts) {
    if (caller_.is_of_team &&
        !hub_.access_store_.FindCredential(caller_.token_digest)) {
      Close(absl::UnauthenticatedError(
          "this node's token was revoked; `muster join` gets a new one"));
    } else if (has_greeted_) {
      Send(accounts);
    }
  }

  void Send(wire::AttachResponse response) {
    if (closing_) return;
    response.set_epoch(hub_.epoch_);
    outbox_.push_back(std::move(response));
    if (outbox_.size() == 1) StartWrite(&outbox_.front());
    if (outbox_.size() > kMaxUnsentMessages)
      Close(
          absl::UnavailableError("the agent does not keep up with its orders"));
  }

  void Close(const absl::Status& cause) {
    if (closing_) return;
    closing_ = cause;
    if (outbox_.empty())
      Finish(ToGrpc(cause));  // Otherwise after the write in flight.
  }

  void OnReadDone(bool ok) override {
    const absl::Status status =
        ok ? Receive() : absl::UnavailableError("the stream broke");
    const absl::MutexLock lock(hub_.mutex_);
    if (!status.ok()) Close(status);
    if (!closing_) StartRead(&request_);
  }

  void OnWriteDone(bool ok) override {
    const absl::MutexLock lock(hub_.mutex_);
    outbox_.pop_front();
    if (!ok && !closing_) closing_ = absl::UnavailableError("the stream broke");
    if (closing_) {
      outbox_.clear();
      Finish(ToGrpc(*closing_));
    } else if (!outbox_.empty()) {
      StartWrite(&outbox_.front());
    }
  }

  void OnDone() override {
    {
      const absl::MutexLock lock(hub_.mutex_);
      hub_.streams_.erase(id_);
    }
    if (!node_.empty())
      LOG(INFO) << "An agent of " << node_ << " left: " << closing_->message();
    engine_.Post([&hub = hub_, id = id_](Cluster& cluster) {
      hub.tracker_.Disconnect(id);
      cluster.nodes().Detach(id);
    });
    delete this;
  }

 private:
  absl::Status Receive() {
    if (node_.empty()) return Greet();
    if (request_.has_inspection()) {
      TakeInspection(request_.inspection());
      return absl::OkStatus();
    }
    std::vector<TaskReport> reports;
    for (const wire::TaskReport& report : request_.reports()) {
      ASSIGN_OR_RETURN(reports.emplace_back(), FromWire(report));
    }

    if (request_.has_health()) hub_.tracker_.NoteCached(id_, request_.health());
    // Without news of its health the revision is 0, which the core ignores.
    engine_.Post([id = id_, reports = std::move(reports),
                  health = FromWire(request_.health())](Cluster& cluster) {
      cluster.nodes().Report(id, health);
      for (const TaskReport& report : reports)
        cluster.nodes().Report(id, report);
    });
    return absl::OkStatus();
  }

  void TakeInspection(const wire::InspectionReply& reply) {
    const absl::MutexLock lock(hub_.mutex_);
    Round& round = hub_.inspection_;
    if (reply.number() != round.number) return;
    muster::v1::Inspection& answer = round.answers[node_] = reply.inspection();
    answer.set_name(node_);
    // A clock that was read between question and answer may be right.
    const absl::Time read = FromMessage(reply.time());
    *answer.mutable_clock_offset() =
        ToMessage(read - std::clamp(read, round.start,
                                    std::max(round.start, absl::Now())));
  }

  absl::Status Greet() {
    ASSIGN_OR_RETURN(Registration registration, RegistrationOf(request_));
    const wire::Hello& hello = request_.hello();
    if (!caller_.IsNode(registration.info.name))
      return absl::PermissionDeniedError(
          absl::StrCat("this is the token of the node ", caller_.name,
                       ", not of ", registration.info.name, "; give --name ",
                       caller_.name, ", or `muster join` again"));
    // A scheduler that was started on an empty directory must not order an
    // agent to drop the jobs of the real one.
    if (!hello.cluster_id().empty() && hello.cluster_id() != hub_.cluster_id_) {
      return absl::FailedPreconditionError(
          absl::StrCat("the agent belongs to cluster ", hello.cluster_id(),
                       ", and this is cluster ", hub_.cluster_id_,
                       "; start the scheduler on its own state directory, or "
                       "the agent on an empty one"));
    }
    node_ = registration.info.name;
    LOG(INFO) << "An agent of " << node_ << " connected";
    {
      const absl::MutexLock lock(hub_.mutex_);
      has_greeted_ = true;
      OnAccessChanged(hub_.AccountsMessage());
    }
    // The stream may be gone by the time that these run.
    engine_.Post(
        [&hub = hub_, id = id_, hello, health = request_.health(),
         registration = std::move(registration)](Cluster& cluster) {
          if (const absl::Status status =
                  cluster.nodes().Attach(id, registration);
              !status.ok())
            return hub.Close(id, status);
          hub.tracker_.Connect(id, hello);
          hub.tracker_.NoteCached(id, health);
        },
        [&hub = hub_, id = id_](const absl::Status& committed) {
          if (!committed.ok())
            hub.Close(id, absl::UnavailableError(committed.message()));
        });
    return absl::OkStatus();
  }

  AgentHub& hub_;
  Engine& engine_;
  const StreamId id_;
  const Caller caller_;
  wire::AttachRequest request_;
  std::string node_;  // Empty until the Hello.
  // Under the hub's mutex. The front of the outbox is being written.
  std::deque<wire::AttachResponse> outbox_;
  std::optional<absl::Status> closing_;
  bool has_greeted_ = false;
};

AgentHub::Reactor* AgentHub::Accept(Engine& engine, Caller caller) {
  const absl::MutexLock lock(mutex_);
  const StreamId id{++last_stream_id_};
  return streams_[id] = new AgentStream(*this, engine, id, std::move(caller));
}

void AgentHub::Send(const Orders& orders) {
  wire::AttachResponse response = ToWire(orders, log_limit_bytes_);
  // Only here, so that no secret passes through the core.
  for (int i = 0; i < response.assignments_size(); ++i) {
    const Assignment& assignment = orders.assignments[i];
    wire::Assignment& out = *response.mutable_assignments(i);
    for (const std::string& name : assignment.spec->message.secrets()) {
      if (const auto value = access_store_.FindSecret(assignment.owner, name)) {
        (*out.mutable_secrets())[name] = *value;
      } else {
        out.add_missing_secrets(name);
      }
    }
  }
  if (orders.complete) response.set_cluster_id(cluster_id_);
  Send(orders.stream_id, std::move(response));
}

void AgentHub::Send(StreamId id, wire::AttachResponse response) {
  const absl::MutexLock lock(mutex_);
  if (const auto stream = streams_.find(id); stream != streams_.end())
    stream->second->Send(std::move(response));
}

void AgentHub::CloseAll(const absl::Status& cause) {
  const absl::MutexLock lock(mutex_);
  for (const auto& [id, stream] : streams_)
    stream->Close(absl::UnavailableError(cause.message()));
}

wire::AttachResponse AgentHub::AccountsMessage() const {
  std::set<std::string> accounts;
  for (const auto& [name, team_user] : access_store_.Users())
    accounts.insert(team_user.account());
  wire::AttachResponse message;
  message.mutable_accounts()->mutable_names()->Assign(accounts.begin(),
                                                      accounts.end());
  return message;
}

void AgentHub::OnAccessChanged() {
  std::vector<std::pair<Engine*, StreamId>> closed;
  {
    const absl::MutexLock lock(mutex_);
    const wire::AttachResponse accounts = AccountsMessage();
    for (const auto& [id, stream] : streams_) {
      stream->OnAccessChanged(accounts);
      if (stream->is_closing()) closed.emplace_back(&stream->engine(), id);
    }
  }
  // At once: a node that does not read would stay online until it did.
  for (const auto& [engine, id] : closed)
    engine->Post([id](Cluster& cluster) { cluster.nodes().Detach(id); });
}

void AgentHub::AskForStacks(StreamId node, TaskId task, bool watch) {
  wire::AttachResponse message;
  wire::StacksOrder& order = *message.mutable_stacks();
  order.mutable_task()->set_job(Number(task.job));
  order.mutable_task()->set_attempt(task.attempt);
  order.mutable_task()->set_node_rank(task.node_rank);
  order.set_watch(watch);
  Send(node, std::move(message));
}

std::vector<muster::v1::Inspection> AgentHub::Inspect() {
  const absl::MutexLock one_at_a_time(inspecting_);
  const absl::MutexLock lock(mutex_);
  inspection_ = {.number = inspection_.number + 1, .start = absl::Now()};
  wire::AttachResponse question;
  question.set_inspection(inspection_.number);
  size_t asked = 0;
  for (const auto& [id, stream] : streams_) {
    if (!stream->has_greeted()) continue;
    stream->Send(question);
    ++asked;
  }
  const auto all_answered = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return inspection_.answers.size() >= asked;
  };
  mutex_.AwaitWithTimeout(absl::Condition(&all_answered), kInspectionTimeout);
  std::vector<muster::v1::Inspection> answers;
  for (auto& [name, answer] : std::exchange(inspection_.answers, {}))
    answers.push_back(std::move(answer));
  return answers;
}

void AgentHub::Close(StreamId id, const absl::Status& cause) {
  const absl::MutexLock lock(mutex_);
  if (const auto stream = streams_.find(id); stream != streams_.end())
    stream->second->Close(cause);
}

}  // namespace muster::scheduler
