// Drives the real core and policy, so that a test reads as a story.

#ifndef MUSTER_TESTS_SCHEDULER_SCENARIO_H_
#define MUSTER_TESTS_SCHEDULER_SCENARIO_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/base/units.h"
#include "google/protobuf/text_format.h"
#include "scheduler/core/attempt_result.h"
#include "scheduler/core/cluster.h"
#include "scheduler/policy/default_policy.h"
#include "tests/support.h"

namespace muster::scheduler {

inline NodeInfo MakeNodeInfo(const std::string& name, int gpus, int cpus = 16,
                             int memory_gib = 64) {
  NodeInfo info = {.name = name,
                   .agent_id = "agent-of-" + name,
                   .address = name + ".lan",
                   .millicpus = int64_t{1000} * cpus,
                   .memory_bytes = memory_gib * kGiB};
  for (int i = 0; i < gpus; ++i)
    info.gpus.push_back({.index = i, .uuid = name + "/" + std::to_string(i)});
  return info;
}

// From the text form of the API's message.
inline JobSpec SpecOf(const std::string& text) {
  v1::JobSpec message;
  message.set_queue(kDefaultQueue);
  CHECK(google::protobuf::TextFormat::MergeFromString(text, &message));
  return JobSpec::Of(message);
}

inline JobSpec After(
    JobId id,
    v1::Dependency::Condition condition = v1::Dependency::CONDITION_SUCCESS,
    JobSpec spec = {}) {
  v1::Dependency& after = *spec.message.add_after();
  after.set_job(Number(id));
  after.set_condition(condition);
  return spec;
}

inline Submission MakeSubmission(const Demand& demand, int priority = 0) {
  return {.spec = {.priority = priority, .demand = demand}, .owner = "someone"};
}

inline JobSpec Firm(int gpus, const std::string& queue = kDefaultQueue) {
  return {.demand = {.gpus = gpus, .ddp = true}, .queue = queue};
}

inline JobSpec Preemptible(int gpus, const std::string& queue = kDefaultQueue) {
  return {.demand = {.gpus = gpus, .ddp = true},
          .queue = queue,
          .preemptible = true};
}

inline JobSpec For(absl::Duration time_limit, JobSpec spec) {
  spec.time_limit = time_limit;
  return spec;
}

inline JobSpec WithPriority(int priority, JobSpec spec) {
  spec.priority = priority;
  return spec;
}

class Scenario : public testing::Test {
 protected:
  Scenario() { Restart(); }

  // As after kill -9: the core comes back from the rows that it had given out.
  void Restart() {
    SavedState saved;
    for (const auto& [id, job] : jobs_) {
      saved.last_job_id = std::max(saved.last_job_id, job.LastId());
      if (!job.end_time) saved.live_jobs.push_back(job);
    }
    for (const auto& [name, queue] : queues_) saved.queues.push_back(queue);
    for (const auto& [name, user] : users_) saved.users.push_back(user);
    for (const auto& [name, node] : nodes_) saved.nodes.push_back(node);
    for (const auto& [name, pool] : pools_) saved.pools.push_back(pool);
    for (const auto& [name, machine] : machines_)
      saved.machines.push_back(machine);
    cluster_ = std::make_unique<Cluster>(
        saved, std::make_unique<DefaultPolicy>(), Timeouts(), now_);
    Settle();
  }

  absl::Status Connect(const NodeInfo& info,
                       const std::vector<TaskReport>& reports = {}) {
    const StreamId stream_id{++last_stream_id_};
    absl::Status status = cluster_->nodes().Attach(
        stream_id, {.agent_process = "the usual process",
                    .info = info,
                    .reports = reports});
    if (status.ok()) stream_ids_[info.name] = stream_id;
    Settle();
    return status;
  }

  void AddNode(const std::string& name, int gpus, int cpus = 16,
               int memory_gib = 64) {
    CHECK_OK(Connect(MakeNodeInfo(name, gpus, cpus, memory_gib)));
  }

  void Disconnect(const std::string& name) {
    cluster_->nodes().Detach(stream_ids_.at(name));
    Settle();
  }

  JobId Submit(const Demand& demand, int priority = 0) {
    return SubmitSpec(MakeSubmission(demand, priority).spec);
  }

  JobId SubmitSpec(JobSpec spec, const std::string& owner = "someone") {
    Submission submission = {.spec = std::move(spec), .owner = owner};
    for (const v1::Dependency& after : submission.spec.message.after()) {
      if (const auto job = jobs_.find(JobId{after.job()});
          job != jobs_.end() && job->second.end_time)
        submission.endings[JobId{after.job()}] = job->second.State();
      if (after.condition() != v1::Dependency::CONDITION_EACH ||
          !jobs_.at(JobId{after.job()}).array)
        continue;
      auto& elements = submission.element_endings[JobId{after.job()}];
      for (const auto& [id, job] : jobs_) {
        if (job.end_time && job.element &&
            Number(job.element->array) == after.job())
          elements[job.element->index] = job.State();
      }
    }
    const JobId id = cluster_->jobs().Submit(std::move(submission)).value();
    Settle();
    return id;
  }

  void SetQueue(QueueRecord queue) {
    cluster_->accounts().SetQueue(std::move(queue));
    Settle();
  }

  void Label(const std::string& node, const Labels& labels) {
    CHECK_OK(cluster_->nodes().Label(node, labels));
    Settle();
  }

  // Its processes exit: with 0, or as they were asked to.
  void Finish(JobId id) { ReportAll(id, Phase::kFinished); }

  void Fail(JobId id) {
    Report(id, 0, Phase::kFinished, Failure{.exit_code = 3});
  }

  bool Runs(JobId id) const {
    return State(id) == JobState::kStarting || State(id) == JobState::kRunning;
  }
  bool Waits(JobId id) const { return State(id) == JobState::kQueued; }

  // In order of id.
  std::vector<JobId> Stopping() const {
    std::vector<JobId> ids;
    for (const auto& [id, job] : jobs_) {
      if (job.State() == JobState::kStopping) ids.push_back(id);
    }
    return ids;
  }

  WaitForecast Forecast(JobId id) const {
    return cluster_->Forecast(cluster_->state().jobs.at(id));
  }

  void Cancel(JobId id) {
    cluster_->jobs().Cancel(id, "cancelled");
    Settle();
  }

  void Report(JobId id, int node_rank, Phase phase,
              std::optional<Failure> failure = std::nullopt, int port = 0) {
    const StreamId stream_id =
        stream_ids_.at(TaskOf(id, node_rank).allocation.node);
    const bool completed = phase >= Phase::kExited && !failure &&
                           LastAttempt(id).goal != Goal::kStop;
    cluster_->nodes().Report(stream_id,
                             {.id = {id, LastAttempt(id).number, node_rank},
                              .status = {.phase = phase,
                                         .failure = std::move(failure),
                                         .completed = completed},
                              .first_port = port});
    Settle();
  }

  void ReportAll(JobId id, Phase phase) {
    for (int rank = 0, count = static_cast<int>(LastAttempt(id).tasks.size());
         rank < count; ++rank)
      Report(id, rank, phase);
  }

  JobState State(JobId id) const { return jobs_.at(id).State(); }
  const Task& TaskOf(JobId id, int node_rank = 0) const {
    return LastAttempt(id).tasks.at(node_rank);
  }
  const Attempt& LastAttempt(JobId id) const {
    return jobs_.at(id).attempts.back();
  }
  size_t Attempts(JobId id) const { return jobs_.at(id).attempts.size(); }
  const Node& NodeNamed(const std::string& name) const {
    return cluster_->state().nodes.at(name);
  }
  WaitReason Why(JobId id) const {
    return cluster_->ExplainWait(cluster_->state().jobs.at(id));
  }

  // Of the last attempt: "a:4 b:2", or "" if there is none.
  std::string Placement(JobId id) const {
    if (Attempts(id) == 0) return "";
    std::string text;
    for (const Task& task : LastAttempt(id).tasks)
      text += (text.empty() ? "" : " ") + task.allocation.node + ":" +
              std::to_string(task.allocation.gpus.size());
    return text;
  }

  void Wait(absl::Duration duration) {
    now_.wall += duration;
    now_.steady += duration;
    cluster_->SetTime(now_);
    const Changes changes = cluster_->Settle();
    for (const Job& job : changes.jobs) jobs_[job.id] = job;
    for (const NodeRecord& node : changes.nodes) nodes_[node.info.name] = node;
    for (const QueueRecord& queue : changes.queues) queues_[queue.name] = queue;
    for (const UserRecord& user : changes.users) users_[user.name] = user;
    for (const std::string& name : changes.forgotten_nodes) nodes_.erase(name);
    for (const PoolRecord& pool : changes.pools) pools_[pool.name] = pool;
    for (const std::string& name : changes.removed_pools) pools_.erase(name);
    for (const PoolMachine& machine : changes.machines) {
      machines_[machine.node] = machine;
      if (machine.end_time) machines_.erase(machine.node);
    }
    orders_ = changes.orders;
  }

  void Settle() { Wait(absl::Milliseconds(1)); }

  std::unique_ptr<Cluster> cluster_;
  Instant now_;
  std::map<std::string, StreamId> stream_ids_;
  uint64_t last_stream_id_ = 0;
  // What a store would hold, and what the last event had sent to the agents.
  std::map<JobId, Job> jobs_;
  std::map<std::string, NodeRecord> nodes_;
  std::map<std::string, QueueRecord> queues_;
  std::map<std::string, UserRecord> users_;
  std::map<std::string, PoolRecord> pools_;
  std::map<std::string, PoolMachine> machines_;
  std::vector<Orders> orders_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_TESTS_SCHEDULER_SCENARIO_H_
