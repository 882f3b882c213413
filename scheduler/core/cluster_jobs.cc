// Cluster's transitions of jobs and their attempts.

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/exit_codes.h"
#include "common/base/status.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/saves.h"
#include "scheduler/core/verdict.h"

namespace muster::scheduler {

absl::StatusOr<JobId> Cluster::Submit(Submission submission) {
  RETURN_IF_ERROR(CheckSubmission(submission));
  return Accept(std::move(submission));
}

absl::StatusOr<std::vector<JobId>> Cluster::SubmitAll(
    std::vector<Submission> submissions) {
  for (Submission& submission : submissions) {
    const absl::Status checked = CheckSubmission(submission);
    RETURN_IF_ERROR(submissions.size() > 1 ? At(submission.spec.name, checked)
                                           : checked);
  }
  std::vector<JobId> ids;
  const auto resolve = [&](JobId& id) {
    if (Number(id) < 0) id = ids.at(-Number(id) - 1);
  };
  for (Submission& submission : submissions) {
    for (Dependency& after : submission.spec.after) resolve(after.job);
    for (auto& [name, input] : submission.spec.inputs) resolve(input.job);
    ids.push_back(Accept(std::move(submission)));
  }
  return ids;
}

absl::Status Cluster::CheckSubmission(Submission& submission) {
  const User& owner = UserNamed(submission.owner);
  if (owner.unended_jobs >= submission.most_unended)
    return absl::ResourceExhaustedError(absl::StrCat(
        owner.name, " has reached the limit of ", submission.most_unended,
        " jobs that wait or run; cancel some, or submit many as one --array"));
  RETURN_IF_ERROR(ApplyQueueAndLimits(submission.spec, owner));
  RETURN_IF_ERROR(policy_->Admit(state_, submission.spec, owner));
  return CheckDependencies(submission);
}

JobId Cluster::Accept(Submission submission) {
  if (submission.spec.singleton)
    std::ranges::copy(NamesakesOf(submission),
                      std::back_inserter(submission.spec.after));
  const JobId id{Number(last_job_id_) + 1};
  Job& job = state_.jobs[id] = {
      .id = id,
      .owner = std::move(submission.owner),
      .request_id = std::move(submission.request_id),
      .spec = std::make_shared<const JobSpec>(std::move(submission.spec)),
      .submit_time = state_.now.wall};
  ++UserNamed(job.owner).unended_jobs;
  if (job.spec->hold) job.hold = "held since its submission";
  if (submission.resume_from)
    job.checkpoints.push_back(*std::move(submission.resume_from));
  job.save = std::move(submission.restore);
  job.folder_id = submission.folder_id;
  if (job.spec->array) {
    job.array.emplace();
    job.array->unmade[JobId{Number(id) + 1}] = job.LastId();
    state_.array_use[id];
  }
  last_job_id_ = job.LastId();
  changed_jobs_.insert(id);
  Await(job, submission.endings);
  if (job.array) MakeFront(job);
  Enqueue(job);
  return id;
}

absl::Status Cluster::Change(JobId id, JobSpec spec) {
  Job* job = FindLiveJob(id);
  if (job == nullptr || job->element || job->State() != JobState::kQueued)
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", Number(id),
        job == nullptr ? " has ended, so it cannot be changed"
                       : " has started, so only its time limit can be changed",
        "; `muster rerun ", Number(id), "` takes the same options"));
  const User& owner = UserNamed(job->owner);
  RETURN_IF_ERROR(ApplyQueueAndLimits(spec, owner));
  RETURN_IF_ERROR(policy_->Admit(state_, spec, owner));
  const auto shared = std::make_shared<const JobSpec>(std::move(spec));
  std::vector<JobId> ids =
      job->array ? LiveElements(*job) : std::vector<JobId>();
  ids.insert(ids.begin(), id);
  for (const JobId each : ids) {
    Job& changed = state_.jobs.at(each);
    // Before its first attempt, only its start time makes a job pause.
    const bool waited = state_.waiting.contains(each) ||
                        (changed.attempts.empty() && pauses_.Due(each));
    if (waited) Dequeue(changed);
    changed.spec = each == id ? shared : job->ElementWithId(each).spec;
    if (waited) Enqueue(changed);
    changed_jobs_.insert(each);
  }
  return absl::OkStatus();
}

absl::Status Cluster::ChangeTimeLimit(JobId id, absl::Duration limit) {
  Job* job = FindLiveJob(id);
  if (job == nullptr || job->LiveAttempt() == nullptr ||
      job->State() == JobState::kStopping)
    return absl::FailedPreconditionError(
        absl::StrCat("job ", Number(id),
                     " is stopping, so it is too late to change its "
                     "time limit; `muster rerun ",
                     Number(id), " --resume` goes on with it"));
  JobSpec spec = *job->spec;
  spec.time_limit = limit;
  RETURN_IF_ERROR(ApplyQueueAndLimits(spec, UserNamed(job->owner)));
  job->spec = std::make_shared<const JobSpec>(std::move(spec));
  if (job->element) job->element->was_changed = true;
  changed_jobs_.insert(id);
  Reappraise(id);
  TellTasks(*job);
  return absl::OkStatus();
}

void Cluster::Cancel(JobId id, std::string cancellation) {
  Job* job = FindOrMakeJob(id);
  if (job == nullptr || job->cancellation) return;
  job->cancellation = cancellation;
  changed_jobs_.insert(id);
  if (job->array) {
    CancelArray(*job);
  } else if (job->LiveAttempt() != nullptr) {
    Interrupt(*job, {Interruption::Kind::kCancelled, std::move(cancellation)});
  } else {
    Dequeue(*job);
    End(*job);
  }
}

void Cluster::Hold(JobId id, std::string hold, bool stop) {
  Job* job = FindOrMakeJob(id);
  if (job == nullptr) return;
  job->hold = hold;
  changed_jobs_.insert(id);
  if (job->array) {
    for (const JobId element : LiveElements(*job)) Hold(element, hold, stop);
  } else if (job->LiveAttempt() == nullptr) {
    Dequeue(*job);
    if (job->element && !state_.jobs.at(job->element->array).hold)
      PassFront(*job);
  } else if (stop) {
    Interrupt(*job, {Interruption::Kind::kHeld, std::move(hold)});
  }
}

void Cluster::Release(JobId id) {
  Job* job = FindOrMakeJob(id);
  if (job == nullptr) return;
  job->hold.reset();
  changed_jobs_.insert(id);
  if (job->array) {
    for (const JobId element : LiveElements(*job)) Release(element);
  } else if (job->LiveAttempt() == nullptr) {
    pauses_.Clear(id);
    Enqueue(*job);
  }
}

void Cluster::Report(SessionId session, const TaskReport& report) {
  if (Node* node = NodeOf(session)) Apply(*node, report);
}

absl::StatusOr<Job*> Cluster::JobOfLiveTask(TaskId id) {
  Job* job = FindLiveJob(id.job);
  if (job != nullptr && job->HasLiveTask(id)) return job;
  return absl::FailedPreconditionError(
      "the task is over, so what it saves no longer counts");
}

absl::Status Cluster::OfferPart(TaskId id, Part part) {
  ASSIGN_OR_RETURN(Job* const job, JobOfLiveTask(id));
  const Attempt& attempt = *job->LiveAttempt();
  const int64_t round = attempt.save_round;
  const bool had_checkpointed = attempt.checkpointed;
  TakePart(*job, id.node_rank, std::move(part), state_.now.wall,
           [&](const Task& task) { return IsAway(task); });
  if (attempt.save_round != round && attempt.tasks.size() > 1) TellTasks(*job);
  if (attempt.checkpointed != had_checkpointed) Reappraise(id.job);
  changed_jobs_.insert(id.job);
  return absl::OkStatus();
}

absl::Status Cluster::CommitCheckpoint(Checkpoint checkpoint) {
  ASSIGN_OR_RETURN(Job* const job, JobOfLiveTask(checkpoint.task));
  Attempt& attempt = *job->LiveAttempt();
  checkpoint.store_time = state_.now.wall;
  // To save again what it resumed from is no progress.
  if (!job->spec->start_over &&
      (!attempt.resumed_from ||
       attempt.resumed_from->digest != checkpoint.digest)) {
    attempt.checkpointed = true;
    attempt.progress_time = state_.now.wall;
  }
  if (job->checkpoints.empty()) Reappraise(job->id);
  // As when a node has added its shard.
  std::erase_if(job->checkpoints, [&](const Checkpoint& older) {
    return older.name == checkpoint.name;
  });
  job->checkpoints.push_back(std::move(checkpoint));
  if (job->checkpoints.size() > kCheckpointsKept)
    job->checkpoints.erase(job->checkpoints.begin());
  changed_jobs_.insert(job->id);
  return absl::OkStatus();
}

Job* Cluster::FindLiveJob(JobId id) {
  const auto found = state_.jobs.find(id);
  return found == state_.jobs.end() || found->second.end_time ? nullptr
                                                              : &found->second;
}

void Cluster::Enqueue(const Job& job, absl::Duration pause,
                      absl::Duration waited) {
  if (job.hold || job.array || job.end_time || !job.awaited.empty()) return;
  if (job.spec->begin_time)
    pause = std::max(pause, *job.spec->begin_time - state_.now.wall);
  if (pause > absl::ZeroDuration()) {
    pauses_.Set(job.id, state_.now.steady + pause);
  } else if (state_.waiting.insert(job.id).second) {
    policy_->Add(state_, job, state_.now.steady - waited);
    CallForPass();
  }
}

void Cluster::Dequeue(const Job& job) {
  pauses_.Clear(job.id);
  if (state_.waiting.erase(job.id) == 0) return;
  policy_->Remove(job);
  CallForPass();
}

void Cluster::Start(JobId id, std::vector<Grant> grants, Terms terms) {
  Job& job = state_.jobs.at(id);
  Dequeue(job);
  Attempt& attempt = job.attempts.emplace_back();
  attempt.number = static_cast<int>(job.attempts.size());
  attempt.place_time = state_.now.wall;
  attempt.terms = std::move(terms);
  attempt.master_address = state_.nodes.at(grants.front().node).machine.address;
  if (!job.spec->start_over) {
    if (!job.checkpoints.empty()) attempt.resumed_from = job.checkpoints.back();
    attempt.restored = job.save;
  }
  for (Grant& grant : grants) {
    state_.nodes.at(grant.node)
        .tasks.insert(
            {id, attempt.number, static_cast<int>(attempt.tasks.size())});
    const int first_rank = attempt.tasks.empty() ? 0 : attempt.WorldSize();
    attempt.tasks.push_back(
        {.grant = std::move(grant), .first_rank = first_rank});
    SetPrice(attempt.tasks.back(), job.spec->demand);
  }
  BeginRunning(job, state_.now.steady);
  for (const Task& task : attempt.tasks)
    Recount(state_.nodes.at(task.grant.node));
  // A lone node has no peer to wait for.
  SetGoal(job, attempt.tasks.size() == 1 ? Goal::kRun : Goal::kPrepare);
  changed_jobs_.insert(id);
  if (!job.element) return;
  Job& array = state_.jobs.at(job.element->array);
  array.array->last_started = std::max(array.array->last_started, id);
  if (!array.array->start_time) {
    array.array->start_time = state_.now.wall;
    SetSweepDeadline(array);
  }
  changed_jobs_.insert(array.id);
  PassFront(job);
}

void Cluster::Preempt(JobId id, std::string words) {
  Interrupt(state_.jobs.at(id),
            {Interruption::Kind::kPreempted, std::move(words)});
}

void Cluster::Apply(Node& node, const TaskReport& report) {
  if (!node.tasks.contains(report.id)) return;
  Job& job = state_.jobs.at(report.id.job);
  Attempt& attempt = *job.LiveAttempt();
  Task& task = attempt.tasks[report.id.node_rank];

  // An agent that restarts before the gang does reserves a port anew.
  const bool names_port =
      attempt.goal == Goal::kPrepare &&
      (report.id.node_rank == 0 || report.first_port != 0) &&
      report.status.phase == Phase::kReady;
  if (names_port) task.first_port = report.first_port;
  if (names_port && report.id.node_rank == 0)
    attempt.master_port = report.first_port;
  if (report.status.phase > task.status.phase) {
    const bool held_resources = task.HoldsResources();
    const bool was_failure = task.status.failure.has_value();
    task.status = report.status;
    // Only a restore makes us forget an order to stop. Such an exit is no
    // success.
    if (!task.HoldsResources() && !task.status.completed &&
        !task.status.failure && (attempt.goal != Goal::kStop || was_failure)) {
      task.status.failure = {
          .kind = FailureKind::kLost,
          .exit_code = kExitMusterFailed,
          .message = "it was stopped after the backup was made",
          .time = state_.now.wall};
    }
    if (task.IsFinished()) {
      node.tasks.erase(report.id);
      node.idle_since = state_.now.steady;
      if (!task.pool.empty()) next_scaling_ = state_.now.steady;
      changed_tasks_[node.machine.name].insert(report.id);
    }
    if (held_resources && !task.HoldsResources()) {
      task.release_time = state_.now.wall;
      Running& running = state_.running.at(job.id);
      std::erase(running.nodes, &node);
      Charge(running, -task.grant.Milligpus(), 0);
      Recount(node);
    }
  } else if (report.status.phase == task.status.phase &&
             report.status.notes.size() > task.status.notes.size()) {
    task.status.notes = report.status.notes;
  } else if (!names_port) {
    return;
  }
  changed_jobs_.insert(job.id);
  Advance(job);
}

void Cluster::GiveUpTask(Node& node, TaskId id, const std::string& cause) {
  TaskStatus status = TaskOf(id).status;
  // An exit that is known stays the truth, so that a job which has run to its
  // end is not run again. A failure may have been the loss's first sign.
  if (status.completed || status.phase < Phase::kExited) {
    status.failure = {
        .kind = state_.jobs.at(id.job).LiveAttempt()->HasCompleted()
                    ? FailureKind::kOutputsLost
                    : FailureKind::kLost,
        .exit_code = kExitMusterFailed,
        .message = cause,
        .time = state_.now.wall};
  }
  status.phase = Phase::kFinished;
  status.incomplete = true;
  Apply(node, {.id = id, .status = std::move(status)});
}

void Cluster::Advance(Job& job) {
  Attempt& attempt = *job.LiveAttempt();
  const Phase slowest = attempt.SlowestPhase();
  if (attempt.goal == Goal::kRun && slowest >= Phase::kRunning &&
      !attempt.start_time) {
    attempt.start_time = state_.now.wall;
    for (const Node* node : state_.running.at(job.id).nodes) Revise(*node);
  }
  if (slowest == Phase::kFinished) {
    EndAttempt(job);
  } else if (attempt.goal != Goal::kStop && CulpritOf(attempt) != nullptr) {
    SetGoal(job, Goal::kStop);
    if (attempt.tasks.size() > 1)
      failed_gangs_.Set(job.id, state_.now.steady + kPatienceOfFailedGang);
  } else if (attempt.goal == Goal::kPrepare && slowest >= Phase::kReady) {
    SetGoal(job, Goal::kRun);
  }
}

void Cluster::EndAttempt(Job& job) {
  Attempt& attempt = *job.LiveAttempt();
  attempt.end_time = state_.now.wall;
  Charge(state_.running.at(job.id), 0, -1);
  state_.running.erase(job.id);
  state_.stopping.erase(job.id);
  failed_gangs_.Clear(job.id);
  attempt.falls_back = !job.cancellation && DoubtsItsSave(job);
  attempt.sequel = SequelOf(job);
  ChooseNextSave(job);
  if (job.IsCancelled() || (job.cancellation && attempt.IsFollowed())) {
    attempt.sequel = Sequel::kEnd;
  } else {
    job.cancellation.reset();
    job.stopped_early = false;
  }
  JudgeNodes(job);
  if (attempt.IsFollowed()) {
    Enqueue(job, BackoffOf(job));
  } else {
    End(job);
  }
}

void Cluster::End(Job& job) {
  job.end_time = state_.now.wall;
  job.earlier_save.reset();
  changed_jobs_.insert(job.id);
  endings_.push_back(job.id);
}

void Cluster::Interrupt(Job& job, Interruption interruption) {
  if (job.State() == JobState::kStopping) return;
  job.LiveAttempt()->interruption = std::move(interruption);
  SetGoal(job, Goal::kStop);
  changed_jobs_.insert(job.id);
}

void Cluster::SetGoal(Job& job, Goal goal) {
  Attempt& attempt = *job.LiveAttempt();
  attempt.goal = goal;
  if (goal == Goal::kStop) {
    state_.stopping.insert(job.id);
    Reappraise(job.id);
  }
  TellTasks(job);
}

void Cluster::TellTasks(const Job& job) {
  const Attempt& attempt = *job.LiveAttempt();
  for (int rank = 0; rank < std::ssize(attempt.tasks); ++rank) {
    const Task& task = attempt.tasks[rank];
    if (!task.HoldsResources()) continue;
    changed_tasks_[task.grant.node].insert({job.id, attempt.number, rank});
  }
}

void Cluster::Reappraise(JobId id) {
  for (const Node* node : state_.running.at(id).nodes) Revise(*node);
  CallForPass();
}

}  // namespace muster::scheduler
