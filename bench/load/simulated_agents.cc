#include "bench/load/simulated_agents.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "bench/load/workload.h"
#include "common/base/status.h"
#include "muster/agent/v1/agent_service.grpc.pb.h"

namespace muster::bench {

namespace wire = agent::v1;

// All of its state is under the mutex of SimulatedAgents.
class SimulatedAgents::Agent {
 public:
  Agent(SimulatedAgents& agents, int number, Connection connection)
      : simulated_agents_(agents),
        number_(number),
        connection_(std::move(connection)) {}

  void Dial() {
    ++simulated_agents_.open_streams_;
    wire::AttachRequest first = reconciler_.BeginStream();
    first.mutable_hello()->MergeFrom(HelloOfNode(number_));
    first.mutable_hello()->set_cluster_id(cluster_id_);
    stream_ = new Stream(*this, std::move(first));
  }

  void HangUp() {
    if (stream_ != nullptr) stream_->Cancel();
  }

  // As two messages, which is the most that a real agent needs.
  void Finish(const wire::TaskId& id, bool completed) {
    if (id.node_rank() == 0 && ending_.emplace(id).second)
      ++simulated_agents_.counts_.ending;
    running_.erase(agent::TaskKey(id));
    Enter(id, wire::PHASE_EXITED, completed);
    const auto stored = [this, id, completed] {
      const absl::MutexLock lock(simulated_agents_.mutex_);
      Enter(id, wire::PHASE_FINISHED, completed);
    };
    if (!simulated_agents_.logs_.EndTask(number_, id, stored))
      Enter(id, wire::PHASE_FINISHED, completed);
  }

 private:
  class Stream final
      : grpc::ClientBidiReactor<wire::AttachRequest, wire::AttachResponse> {
   public:
    Stream(Agent& agent, wire::AttachRequest first)
        : agent_(agent),
          call_(agent.connection_.NewCall(absl::InfiniteDuration())),
          request_(std::move(first)) {
      // A real agent fails and tries again meanwhile, but on its own machine.
      call_->set_wait_for_ready(true);
      wire::AgentService::Stub(agent.connection_.channel())
          .async()
          ->Attach(call_.get(), this);
      AddHold();  // Writes begin on other threads, until a read fails.
      StartWrite(&request_);
      StartRead(&orders_);
      StartCall();
    }

    void Cancel() { call_->TryCancel(); }

    void SendUpdates() {
      if (is_writing_ || !agent_.reconciler_.HasUpdates()) return;
      is_writing_ = true;
      request_ = agent_.reconciler_.TakeUpdates();
      StartWrite(&request_);
    }

   private:
    void OnWriteDone(bool ok) override {
      const absl::MutexLock lock(agent_.simulated_agents_.mutex_);
      is_writing_ = !ok;
      if (agent_.stream_ == this) SendUpdates();
    }

    void OnReadDone(bool ok) override {
      {
        const absl::MutexLock lock(agent_.simulated_agents_.mutex_);
        ok ? agent_.Receive(orders_) : agent_.Leave();
      }
      ok ? StartRead(&orders_) : RemoveHold();
    }

    void OnDone(const grpc::Status& /*status*/) override {
      Agent& agent = agent_;
      delete this;
      const absl::MutexLock lock(agent.simulated_agents_.mutex_);
      --agent.simulated_agents_.open_streams_;
      if (!agent.simulated_agents_.stopping_) agent.Dial();
    }

    Agent& agent_;
    const std::unique_ptr<grpc::ClientContext> call_;
    wire::AttachRequest request_;
    wire::AttachResponse orders_;
    bool is_writing_ = true;
  };

  void Leave() {
    stream_ = nullptr;
    if (std::exchange(has_joined_, false)) --simulated_agents_.counts_.joined;
  }

  void Receive(const wire::AttachResponse& orders) {
    if (!orders.cluster_id().empty()) {
      cluster_id_ = orders.cluster_id();
      if (!std::exchange(has_joined_, true)) ++simulated_agents_.counts_.joined;
    }
    Perform(reconciler_.Receive(orders));
  }

  void Perform(const agent::Reconciler::Actions& actions) {
    Counts& counts = simulated_agents_.counts_;
    for (const agent::TaskKey& key : actions.release) {
      counts.ending -= static_cast<int>(ending_.erase(key));
      if (running_.erase(key) > 0) NoteStop(key.job);
      Perform(reconciler_.Forget(key));
    }
    for (const wire::Assignment& assignment : actions.start) {
      if (assignment.id().job() > counts.newest_job) {
        counts.newest_job = assignment.id().job();
        counts.tasks_of_newest = 0;
      }
      if (assignment.id().job() == counts.newest_job) ++counts.tasks_of_newest;
      if (assignment.id().node_rank() == 0) ++counts.placements;
      running_.emplace(agent::TaskKey(assignment.id()), wire::GOAL_UNSPECIFIED);
      Follow(assignment);
    }
    for (const wire::Assignment& assignment : actions.update)
      Follow(assignment);
  }

  void Follow(const wire::Assignment& assignment) {
    const wire::TaskId& id = assignment.id();
    const auto task = running_.find(agent::TaskKey(id));
    if (task == running_.end() || task->second >= assignment.goal()) return;
    task->second = assignment.goal();
    if (assignment.goal() == wire::GOAL_STOP) {
      NoteStop(id.job());
      Finish(id, /*completed=*/false);
    } else if (assignment.goal() == wire::GOAL_PREPARE) {
      Enter(id, wire::PHASE_READY);
    } else {
      Enter(id, wire::PHASE_RUNNING);
      simulated_agents_.logs_.BeginTask(number_, assignment);
      Attempt& attempt = simulated_agents_.attempts_[id.job()];
      attempt.nodes = assignment.num_nodes();
      attempt.tasks.emplace_back(this, id);
      if (std::ssize(attempt.tasks) < attempt.nodes) return;
      simulated_agents_.jobs_by_start_.push_back(id.job());
      ++simulated_agents_.counts_.running;
    }
  }

  void NoteStop(int64_t job) {
    ++simulated_agents_.counts_.tasks_stopped;
    const auto attempt = simulated_agents_.attempts_.extract(job);
    if (attempt && std::ssize(attempt.mapped().tasks) == attempt.mapped().nodes)
      --simulated_agents_.counts_.running;
  }

  void Enter(const wire::TaskId& id, wire::Phase phase,
             bool completed = false) {
    wire::TaskReport report;
    *report.mutable_id() = id;
    report.set_phase(phase);
    report.set_completed(completed);
    if (id.node_rank() == 0) report.set_first_port(29'500);
    Perform(reconciler_.Record(report));
    if (stream_ != nullptr) stream_->SendUpdates();
  }

  SimulatedAgents& simulated_agents_;
  const int number_;
  const Connection connection_;
  agent::Reconciler reconciler_;
  std::string cluster_id_;
  Stream* stream_ = nullptr;  // It deletes itself.
  bool has_joined_ = false;
  std::map<agent::TaskKey, wire::Goal> running_;
  std::set<agent::TaskKey> ending_;
};

SimulatedAgents::SimulatedAgents(SimulatedLogs& logs) : logs_(logs) {}

SimulatedAgents::~SimulatedAgents() {
  const absl::MutexLock lock(mutex_);
  stopping_ = true;
  for (const std::unique_ptr<Agent>& agent : agents_) agent->HangUp();
  const auto all_closed = [this] { return open_streams_ == 0; };
  mutex_.Await(absl::Condition(&all_closed));
}

absl::Status SimulatedAgents::Connect(const Endpoint& endpoint, int nodes) {
  for (int number = 0; number < nodes; ++number) {
    ASSIGN_OR_RETURN(Connection connection, Connection::Create(endpoint));
    const absl::MutexLock lock(mutex_);
    agents_
        .emplace_back(
            std::make_unique<Agent>(*this, number, std::move(connection)))
        ->Dial();
  }
  return Await("the agents to join",
               [&](const Counts& counts) { return counts.joined == nodes; });
}

SimulatedAgents::Counts SimulatedAgents::counts() const {
  const absl::MutexLock lock(mutex_);
  return counts_;
}

absl::Status SimulatedAgents::Await(
    std::string_view what,
    absl::FunctionRef<bool(const Counts&)> condition) const {
  const auto holds = [&] { return condition(counts_); };
  const absl::MutexLock lock(mutex_);
  return mutex_.AwaitWithTimeout(absl::Condition(&holds), absl::Minutes(2))
             ? absl::OkStatus()
             : absl::DeadlineExceededError(
                   absl::StrCat("waited in vain for ", what));
}

std::vector<int64_t> SimulatedAgents::NewestJobs(int count) const {
  const absl::MutexLock lock(mutex_);
  std::vector<int64_t> ids;
  for (auto id = jobs_by_start_.rbegin();
       id != jobs_by_start_.rend() && std::ssize(ids) < count; ++id) {
    if (attempts_.contains(*id)) ids.push_back(*id);
  }
  return ids;
}

bool SimulatedAgents::EndOldestJob() {
  const absl::MutexLock lock(mutex_);
  const int64_t running = counts_.running;
  for (; counts_.running == running && !jobs_by_start_.empty();
       jobs_by_start_.pop_front())
    End(jobs_by_start_.front());
  return counts_.running < running;
}

void SimulatedAgents::EndJob(int64_t id) {
  const absl::MutexLock lock(mutex_);
  End(id);
}

void SimulatedAgents::End(int64_t id) {
  const auto found = attempts_.find(id);
  if (found == attempts_.end() ||
      std::ssize(found->second.tasks) < found->second.nodes)
    return;
  const Attempt attempt = std::move(attempts_.extract(found).mapped());
  --counts_.running;
  for (const auto& [agent, task] : attempt.tasks)
    agent->Finish(task, /*completed=*/true);
}

}  // namespace muster::bench
