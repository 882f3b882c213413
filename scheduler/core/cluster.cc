#include "scheduler/core/cluster.h"

#include <algorithm>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "common/base/exit_codes.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::scheduler {
namespace {

TaskReport LostTaskReport(TaskId id, std::string cause, absl::Time now) {
  const Failure failure = {.kind = FailureKind::kLost,
                           .exit_code = kExitMusterFailed,
                           .message = std::move(cause),
                           .time = now};
  return {.id = id, .status = {.phase = Phase::kFinished, .failure = failure}};
}

}  // namespace

Cluster::Cluster(SavedState saved, std::unique_ptr<Policy> policy)
    : policy_(std::move(policy)), last_job_id_(saved.last_job_id) {
  for (const Machine& machine : saved.machines)
    state_.nodes[machine.name].machine = machine;
  for (Job& saved_job : saved.live_jobs) {
    const JobId id = saved_job.id;
    const Job& job = state_.jobs[id] = std::move(saved_job);
    const Attempt* attempt = job.LiveAttempt();
    if (attempt == nullptr) {
      Enqueue(job);
      continue;
    }
    for (int rank = 0; rank < std::ssize(attempt->tasks); ++rank) {
      const Task& task = attempt->tasks[rank];
      if (!task.IsFinished())
        state_.nodes.at(task.grant.node)
            .tasks.insert({id, attempt->number, rank});
    }
  }
  for (auto& [name, node] : state_.nodes) Recount(node);
}

absl::StatusOr<JobId> Cluster::Submit(Submission submission, absl::Time now) {
  RETURN_IF_ERROR(policy_->Admit(state_, submission.spec.demand));
  const JobId id = last_job_id_ = JobId{Number(last_job_id_) + 1};
  Enqueue(state_.jobs[id] = Job{.id = id,
                                .owner = std::move(submission.owner),
                                .request_id = std::move(submission.request_id),
                                .spec = std::make_shared<const JobSpec>(
                                    std::move(submission.spec)),
                                .submit_time = now});
  changed_jobs_.insert(id);
  return id;
}

void Cluster::Cancel(JobId id, std::string cancellation, absl::Time now) {
  const auto found = state_.jobs.find(id);
  if (found == state_.jobs.end() ||
      found->second.State() >= JobState::kStopping)
    return;
  Job& job = found->second;
  job.cancellation = std::move(cancellation);
  changed_jobs_.insert(id);
  if (job.LiveAttempt() != nullptr) {
    SetGoal(job, Goal::kStop);
  } else {
    Dequeue(job);
    job.end_time = now;
  }
}

absl::Status Cluster::Attach(SessionId session, std::string agent_process,
                             Machine machine,
                             std::span<const TaskReport> reports,
                             absl::Time now) {
  Node& node = state_.nodes[machine.name];
  if (node.machine.agent_id != machine.agent_id) {
    if (node.IsOnline()) {
      return absl::AlreadyExistsError(absl::StrCat(
          "another agent, at ", node.machine.address, ", is connected as '",
          machine.name, "'; give this one another --name"));
    }
    if (!node.tasks.empty()) {
      return absl::AlreadyExistsError(
          absl::StrCat("another agent, at ", node.machine.address,
                       ", may still be running job ",
                       Number(node.tasks.begin()->job), " as '", machine.name,
                       "'; give this one another --name, or if that one is "
                       "gone for good: muster nodes remove --force ",
                       machine.name));
    }
  }
  if (node.IsOnline() && node.agent_process != agent_process) {
    // After a crash of the machine, the old stream is about to time out.
    return absl::UnavailableError(
        absl::StrCat("an agent with the same state is still connected as '",
                     machine.name, "', at ", node.machine.address,
                     "; if this one's state directory is a copy, empty it and "
                     "give another --name"));
  }
  if (node.IsOnline())
    Detach(*node.session);  // Its stream broke, and we have not heard yet.
  if (node.machine != machine) changed_machines_.insert(machine.name);
  node.machine = std::move(machine);
  node.session = session;
  node.agent_process = std::move(agent_process);
  node_of_session_[session] = node.machine.name;
  new_sessions_.insert(session);
  changed_tasks_[node.machine.name];

  std::set<TaskId> missing = node.tasks;
  for (const TaskReport& report : reports) {
    missing.erase(report.id);
    Apply(node, report, now);
  }
  // A task that the agent never got is sent again. One that may have run is
  // not.
  for (const TaskId id : missing) {
    if (TaskOf(id).status.phase >= Phase::kRunning)
      Apply(node,
            LostTaskReport(id, "its agent came back without the task's files",
                           now),
            now);
  }
  Recount(node);
  return absl::OkStatus();
}

void Cluster::Report(SessionId session, const TaskReport& report,
                     absl::Time now) {
  const auto name = node_of_session_.find(session);
  if (name != node_of_session_.end())
    Apply(state_.nodes.at(name->second), report, now);
}

void Cluster::Apply(Node& node, const TaskReport& report, absl::Time now) {
  if (!node.tasks.contains(report.id)) return;
  Job& job = state_.jobs.at(report.id.job);
  Attempt& attempt = *job.LiveAttempt();
  Task& task = attempt.tasks[report.id.node_rank];

  // An agent that restarts before the gang does reserves a port anew.
  const bool names_port = attempt.goal == Goal::kPrepare &&
                          report.id.node_rank == 0 &&
                          report.status.phase == Phase::kReady;
  if (names_port) attempt.master_port = report.master_port;
  if (report.status.phase > task.status.phase) {
    const bool held_resources = task.HoldsResources();
    task.status = report.status;
    if (task.IsFinished()) {
      node.tasks.erase(report.id);
      changed_tasks_[node.machine.name].insert(report.id);
    }
    if (held_resources && !task.HoldsResources()) Recount(node);
  } else if (!names_port) {
    return;
  }
  changed_jobs_.insert(job.id);
  Advance(job, now);
}

void Cluster::Detach(SessionId session) {
  const auto name = node_of_session_.extract(session);
  if (name.empty()) return;
  Node& node = state_.nodes.at(name.mapped());
  node.session.reset();
  Recount(node);
}

absl::Status Cluster::ForgetNode(std::string_view name, bool force,
                                 absl::Time now) {
  const auto found = state_.nodes.find(name);
  if (found == state_.nodes.end()) {
    return absl::NotFoundError(absl::StrCat(
        "there is no node '", Printable(name), "'; `muster nodes` lists them"));
  }
  Node& node = found->second;
  if (node.IsOnline())
    return absl::FailedPreconditionError(
        absl::StrCat(name, " is online; stop its agent first"));
  if (!node.tasks.empty() && !force) {
    return absl::FailedPreconditionError(absl::StrCat(
        name, " may still be running job ", Number(node.tasks.begin()->job),
        "; start its agent so that the job can end, or give it up with "
        "--force"));
  }
  while (!node.tasks.empty())
    Apply(node,
          LostTaskReport(*node.tasks.begin(),
                         "the node was removed from the cluster", now),
          now);
  changed_machines_.emplace(name);
  state_.nodes.erase(found);
  ++state_.capacity_version;
  return absl::OkStatus();
}

Changes Cluster::Settle(absl::Time now) {
  policy_->Schedule(state_, [&](JobId id, std::vector<Grant> grants) {
    Start(id, std::move(grants), now);
  });

  Changes changes;
  for (const auto& [name, tasks] : std::exchange(changed_tasks_, {})) {
    const auto node = state_.nodes.find(name);
    // An offline node gets all of its orders when it returns.
    if (node != state_.nodes.end() && node->second.IsOnline())
      changes.orders.push_back(OrdersFor(node->second, tasks));
  }
  new_sessions_.clear();
  for (const std::string& name : std::exchange(changed_machines_, {})) {
    if (const auto node = state_.nodes.find(name); node != state_.nodes.end()) {
      changes.machines.push_back(node->second.machine);
    } else {
      changes.forgotten_machines.push_back(name);
    }
  }
  for (const JobId id : std::exchange(changed_jobs_, {})) {
    if (changes.jobs.emplace_back(state_.jobs.at(id)).end_time)
      state_.jobs.erase(id);
  }
  return changes;
}

void Cluster::Enqueue(const Job& job) {
  state_.waiting[job.spec->demand].insert({job.spec->priority, job.id});
}

void Cluster::Dequeue(const Job& job) {
  const auto line = state_.waiting.find(job.spec->demand);
  CHECK(line != state_.waiting.end() &&
        line->second.erase({job.spec->priority, job.id}) == 1);
  if (line->second.empty()) state_.waiting.erase(line);
}

void Cluster::Start(JobId id, std::vector<Grant> grants, absl::Time now) {
  Job& job = state_.jobs.at(id);
  Dequeue(job);
  Attempt& attempt = job.attempts.emplace_back();
  attempt.number = static_cast<int>(job.attempts.size());
  attempt.place_time = now;
  attempt.master_address = state_.nodes.at(grants.front().node).machine.address;
  for (Grant& grant : grants) {
    Node& node = state_.nodes.at(grant.node);
    node.tasks.insert(
        {id, attempt.number, static_cast<int>(attempt.tasks.size())});
    const int first_rank = attempt.tasks.empty() ? 0 : attempt.WorldSize();
    attempt.tasks.push_back(
        {.grant = std::move(grant), .first_rank = first_rank});
    Recount(node);
  }
  // A lone node has no peer to wait for.
  SetGoal(job, attempt.tasks.size() == 1 ? Goal::kRun : Goal::kPrepare);
  changed_jobs_.insert(id);
}

void Cluster::Advance(Job& job, absl::Time now) {
  Attempt& attempt = *job.LiveAttempt();
  const Phase slowest = attempt.SlowestPhase();
  if (attempt.goal == Goal::kRun && slowest >= Phase::kRunning &&
      !attempt.start_time)
    attempt.start_time = now;
  if (slowest == Phase::kFinished) {
    attempt.end_time = job.end_time = now;
  } else if (attempt.goal != Goal::kStop && attempt.Culprit() != nullptr) {
    SetGoal(job, Goal::kStop);
  } else if (attempt.goal == Goal::kPrepare && slowest >= Phase::kReady) {
    SetGoal(job, Goal::kRun);
  }
}

void Cluster::SetGoal(Job& job, Goal goal) {
  Attempt& attempt = *job.LiveAttempt();
  attempt.goal = goal;
  for (int rank = 0; rank < std::ssize(attempt.tasks); ++rank) {
    const Task& task = attempt.tasks[rank];
    if (task.HoldsResources())
      changed_tasks_[task.grant.node].insert({job.id, attempt.number, rank});
  }
}

void Cluster::Recount(Node& node) {
  state_.by_free.erase({node.free, node.machine.name});
  node.free = node.machine.Capacity();
  node.free_gpus = node.machine.gpus;
  for (const TaskId id : node.tasks) {
    const Task& task = TaskOf(id);
    if (!task.HoldsResources()) continue;
    // A machine may have come back smaller than what its tasks hold.
    node.free.millicpus -= std::min(node.free.millicpus, task.grant.millicpus);
    node.free.memory_bytes -=
        std::min(node.free.memory_bytes, task.grant.memory_bytes);
    for (const Gpu& held : task.grant.gpus)
      std::erase_if(node.free_gpus,
                    [&](const Gpu& gpu) { return gpu.uuid == held.uuid; });
  }
  node.free.gpus = static_cast<int>(node.free_gpus.size());
  if (node.IsOnline()) state_.by_free.emplace(node.free, node.machine.name);
  ++state_.capacity_version;
}

const Task& Cluster::TaskOf(TaskId id) const {
  return state_.jobs.at(id.job).attempts[id.attempt - 1].tasks[id.node_rank];
}

Orders Cluster::OrdersFor(const Node& node,
                          const std::set<TaskId>& changed) const {
  Orders orders = {.session = *node.session,
                   .complete = new_sessions_.contains(*node.session)};
  for (const TaskId id : orders.complete ? node.tasks : changed) {
    if (!node.tasks.contains(id)) {
      orders.released.push_back(id);
      continue;
    }
    const Job& job = state_.jobs.at(id.job);
    const Attempt& attempt = *job.LiveAttempt();
    orders.assignments.push_back(
        {.id = id,
         .goal = attempt.goal,
         .spec = job.spec,
         .submit_time = job.submit_time,
         .grant = TaskOf(id).grant,
         .num_nodes = static_cast<int>(attempt.tasks.size()),
         .world_size = attempt.WorldSize(),
         .first_rank = TaskOf(id).first_rank,
         .master_address = attempt.master_address,
         .master_port = attempt.master_port});
  }
  return orders;
}

}  // namespace muster::scheduler
