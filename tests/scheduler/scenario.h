// Drives the real core and policy, so that a test reads as a story.

#ifndef MUSTER_TESTS_SCHEDULER_SCENARIO_H_
#define MUSTER_TESTS_SCHEDULER_SCENARIO_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/base/units.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/verdict.h"
#include "scheduler/policy/priority_policy.h"
#include "tests/support.h"

namespace muster::scheduler {

inline Machine MakeMachine(const std::string& name, int gpus, int cpus = 16,
                           int memory_gib = 64) {
  Machine machine = {.name = name,
                     .agent_id = "agent-of-" + name,
                     .address = name + ".lan",
                     .millicpus = int64_t{1000} * cpus,
                     .memory_bytes = memory_gib * kGiB};
  for (int i = 0; i < gpus; ++i)
    machine.gpus.push_back(
        {.index = i, .uuid = name + "/" + std::to_string(i)});
  return machine;
}

inline Submission MakeSubmission(Demand demand, int priority = 0) {
  return {.spec = {.command = {"true"}, .priority = priority, .demand = demand},
          .owner = "someone"};
}

class Scenario : public testing::Test {
 protected:
  Scenario() { Restart(); }

  // As after kill -9: the core comes back from the rows that it had given out.
  void Restart() {
    SavedState saved = {.last_job_id =
                            jobs_.empty() ? JobId{} : jobs_.rbegin()->first};
    for (const auto& [id, job] : jobs_) {
      if (!job.end_time) saved.live_jobs.push_back(job);
    }
    for (const auto& [name, node] : nodes_) saved.nodes.push_back(node);
    cluster_ = std::make_unique<Cluster>(
        saved, std::make_unique<PriorityPolicy>(), Timeouts(), now_);
    Settle();
  }

  absl::Status Connect(const Machine& machine,
                       const std::vector<TaskReport>& reports = {}) {
    const SessionId session{++last_session_};
    absl::Status status =
        cluster_->Attach(session, {.agent_process = "the usual process",
                                   .machine = machine,
                                   .reports = reports});
    if (status.ok()) sessions_[machine.name] = session;
    Settle();
    return status;
  }

  void AddNode(const std::string& name, int gpus, int cpus = 16,
               int memory_gib = 64) {
    CHECK_OK(Connect(MakeMachine(name, gpus, cpus, memory_gib)));
  }

  void Disconnect(const std::string& name) {
    cluster_->Detach(sessions_.at(name));
    Settle();
  }

  JobId Submit(Demand demand, int priority = 0) {
    return SubmitSpec(MakeSubmission(demand, priority).spec);
  }

  JobId SubmitSpec(JobSpec spec) {
    const JobId id =
        cluster_->Submit({.spec = std::move(spec), .owner = "someone"}).value();
    Settle();
    return id;
  }

  void Cancel(JobId id) {
    cluster_->Cancel(id, "cancelled");
    Settle();
  }

  void Report(JobId id, int node_rank, Phase phase,
              std::optional<Failure> failure = std::nullopt, int port = 0) {
    const SessionId session = sessions_.at(TaskOf(id, node_rank).grant.node);
    const bool completed = phase >= Phase::kExited && !failure &&
                           LastAttempt(id).goal != Goal::kStop;
    cluster_->Report(session, {.id = {id, LastAttempt(id).number, node_rank},
                               .status = {.phase = phase,
                                          .failure = std::move(failure),
                                          .completed = completed},
                               .master_port = port});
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
      text += (text.empty() ? "" : " ") + task.grant.node + ":" +
              std::to_string(task.grant.gpus.size());
    return text;
  }

  void Wait(absl::Duration duration) {
    now_.wall += duration;
    now_.steady += duration;
    cluster_->SetTime(now_);
    const Changes changes = cluster_->Settle();
    for (const Job& job : changes.jobs) jobs_[job.id] = job;
    for (const NodeRecord& node : changes.nodes)
      nodes_[node.machine.name] = node;
    orders_ = changes.orders;
  }

  void Settle() { Wait(absl::Milliseconds(1)); }

  std::unique_ptr<Cluster> cluster_;
  Instant now_;
  std::map<std::string, SessionId> sessions_;
  uint64_t last_session_ = 0;
  // What a store would hold, and what the last event had sent to the agents.
  std::map<JobId, Job> jobs_;
  std::map<std::string, NodeRecord> nodes_;
  std::vector<Orders> orders_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_TESTS_SCHEDULER_SCENARIO_H_
