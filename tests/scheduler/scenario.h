// Drives the real core and policy, so that a test reads as a story.

#ifndef MUSTER_TESTS_SCHEDULER_SCENARIO_H_
#define MUSTER_TESTS_SCHEDULER_SCENARIO_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/base/units.h"
#include "scheduler/core/cluster.h"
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
    for (const auto& [name, machine] : machines_)
      saved.machines.push_back(machine);
    cluster_ =
        std::make_unique<Cluster>(saved, std::make_unique<PriorityPolicy>());
    Settle();
  }

  absl::Status Connect(const Machine& machine,
                       const std::vector<TaskReport>& reports = {}) {
    const SessionId session{++last_session_};
    absl::Status status =
        cluster_->Attach(session, "the usual process", machine, reports, now_);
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
    const JobId id =
        cluster_->Submit(MakeSubmission(demand, priority), now_).value();
    Settle();
    return id;
  }

  void Cancel(JobId id) {
    cluster_->Cancel(id, "cancelled", now_);
    Settle();
  }

  void Report(JobId id, int node_rank, Phase phase,
              std::optional<Failure> failure = std::nullopt, int port = 0) {
    const SessionId session = sessions_.at(TaskOf(id, node_rank).grant.node);
    cluster_->Report(session,
                     {.id = {id, 1, node_rank},
                      .status = {.phase = phase, .failure = std::move(failure)},
                      .master_port = port},
                     now_);
    Settle();
  }

  void ReportAll(JobId id, Phase phase) {
    for (int rank = 0; rank < std::ssize(jobs_.at(id).attempts.back().tasks);
         ++rank)
      Report(id, rank, phase);
  }

  JobState State(JobId id) const { return jobs_.at(id).State(); }
  const Task& TaskOf(JobId id, int node_rank = 0) const {
    return jobs_.at(id).attempts.at(0).tasks.at(node_rank);
  }
  WaitReason Why(JobId id) const {
    return cluster_->ExplainWait(cluster_->state().jobs.at(id));
  }

  // "a:4 b:2", or "" while it waits.
  std::string Placement(JobId id) const {
    std::string text;
    for (const Attempt& attempt : jobs_.at(id).attempts) {
      for (const Task& task : attempt.tasks)
        text += (text.empty() ? "" : " ") + task.grant.node + ":" +
                std::to_string(task.grant.gpus.size());
    }
    return text;
  }

  void Settle() {
    now_ += absl::Seconds(1);
    const Changes changes = cluster_->Settle(now_);
    for (const Job& job : changes.jobs) jobs_[job.id] = job;
    for (const Machine& machine : changes.machines)
      machines_[machine.name] = machine;
    orders_ = changes.orders;
  }

  std::unique_ptr<Cluster> cluster_;
  absl::Time now_ = absl::UnixEpoch();
  std::map<std::string, SessionId> sessions_;
  uint64_t last_session_ = 0;
  // What a store would hold, and what the last event had sent to the agents.
  std::map<JobId, Job> jobs_;
  std::map<std::string, Machine> machines_;
  std::vector<Orders> orders_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_TESTS_SCHEDULER_SCENARIO_H_
