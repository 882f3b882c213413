#include "scheduler/core/attempts.h"

#include <optional>

#include "common/base/exit_codes.h"
#include "common/base/status.h"
#include "scheduler/core/attempt_result.h"
#include "scheduler/core/saves.h"

namespace muster::scheduler {
namespace {

// An agent that only restarts is back within this.
constexpr absl::Duration kRestartTimeout = absl::Seconds(3);

}  // namespace

void Attempts::Adopt(const Job& job) {
  const Attempt& attempt = *job.LiveAttempt();
  for (int rank = 0; rank < std::ssize(attempt.tasks); ++rank) {
    const Task& task = attempt.tasks[rank];
    if (!task.IsFinished())
      nodes_.Get(task.allocation.node)
          .tasks.insert({job.id, attempt.number, rank});
  }
  BeginRunning(job, state_.now.steady - state_.now.Since(attempt.place_time));
}

void Attempts::Expire() {
  while (const std::optional<JobId> id =
             failed_gangs_.TakeExpired(state_.now.steady))
    GiveUpSilentTasks(*id);
}

void Attempts::StopForGpuFault(Job& job, std::string words) {
  Attempt& attempt = *job.LiveAttempt();
  if (attempt.interruption) return;
  attempt.interruption = {Interruption::Kind::kGpuFault, std::move(words),
                          state_.now.wall};
  SetGoal(job, Goal::kStop);
  jobs_.MarkChanged(job.id);
}

void Attempts::NoteSilence(const Node& node) {
  // The stream of a node that has died breaks only after a while.
  for (const TaskId id : node.tasks) {
    const Attempt& attempt = *jobs_.Get(id.job).LiveAttempt();
    if (attempt.tasks.size() > 1 && FirstFailedTask(attempt) != nullptr &&
        !failed_gangs_.Due(id.job))
      failed_gangs_.Set(id.job, state_.now.steady + kRestartTimeout);
  }
}

void Attempts::Start(JobId id, std::vector<TaskAllocation> allocations,
                     SchedulingInfo scheduling) {
  Job& job = jobs_.Get(id);
  jobs_.Dequeue(job);
  Attempt& attempt = job.attempts.emplace_back();
  attempt.number = static_cast<int>(job.attempts.size());
  attempt.place_time = state_.now.wall;
  attempt.scheduling = std::move(scheduling);
  if (!job.spec->message.start_over()) {
    if (!job.checkpoints.empty()) attempt.resumed_from = job.checkpoints.back();
    attempt.restored = job.save;
  }
  Allocate(job, std::move(allocations));
}

void Attempts::Reallocate(JobId id, std::vector<TaskAllocation> allocations) {
  Job& job = jobs_.Get(id);
  Attempt& attempt = *job.LiveAttempt();
  const std::vector<Task> tasks = std::exchange(attempt.tasks, {});
  Recharge(own_.running.at(id), /*more_jobs=*/-1);
  for (int rank = 0; rank < std::ssize(tasks); ++rank) {
    Node& node = nodes_.Get(tasks[rank].allocation.node);
    node.tasks.erase({id, attempt.number, rank});
    orders_.Withdraw(node, {id, attempt.number, rank});
    index_.Recount(node);
  }
  Allocate(job, std::move(allocations));
}

void Attempts::Allocate(Job& job, std::vector<TaskAllocation> allocations) {
  const JobId id = job.id;
  Attempt& attempt = *job.LiveAttempt();
  attempt.master_address = nodes_.Get(allocations.front().node).info.address;
  for (TaskAllocation& allocation : allocations) {
    nodes_.Get(allocation.node)
        .tasks.insert(
            {id, attempt.number, static_cast<int>(attempt.tasks.size())});
    const int first_rank = attempt.tasks.empty() ? 0 : attempt.WorldSize();
    attempt.tasks.push_back(
        {.allocation = std::move(allocation), .first_rank = first_rank});
  }
  BeginRunning(job, state_.now.steady);
  for (const Task& task : attempt.tasks)
    index_.Recount(nodes_.Get(task.allocation.node));
  // A lone node has no peer to wait for.
  SetGoal(job, attempt.tasks.size() == 1 ? Goal::kRun : Goal::kPrepare);
  jobs_.MarkChanged(id);
}

absl::Status Attempts::OfferPart(TaskId id, Part part) {
  ASSIGN_OR_RETURN(Job* const job, JobOfLiveTask(id));
  const Attempt& attempt = *job->LiveAttempt();
  const int64_t round = attempt.save_round;
  const bool had_checkpointed = attempt.checkpointed;
  const std::optional<absl::Time> progress_time = attempt.progress_time;
  TakePart(*job, id.node_rank, std::move(part), state_.now.wall,
           [&](const Task& task) { return IsAway(task); });
  if (attempt.save_round != round && attempt.tasks.size() > 1)
    orders_.TellTasks(*job);
  if (attempt.checkpointed != had_checkpointed) Reevaluate(id.job);
  if (attempt.progress_time != progress_time) NoteCheckpoint(*job);
  jobs_.MarkChanged(id.job);
  return absl::OkStatus();
}

absl::Status Attempts::CommitCheckpoint(Checkpoint checkpoint) {
  ASSIGN_OR_RETURN(Job* const job, JobOfLiveTask(checkpoint.task));
  Attempt& attempt = *job->LiveAttempt();
  checkpoint.store_time = state_.now.wall;
  // To save again what it resumed from is no progress.
  if (!job->spec->message.start_over() &&
      (!attempt.resumed_from ||
       attempt.resumed_from->digest != checkpoint.digest)) {
    attempt.checkpointed = true;
    attempt.progress_time = state_.now.wall;
  }
  if (job->checkpoints.empty()) Reevaluate(job->id);
  // As when a node has added its shard.
  std::erase_if(job->checkpoints, [&](const Checkpoint& older) {
    return older.name == checkpoint.name;
  });
  job->checkpoints.push_back(std::move(checkpoint));
  if (job->checkpoints.size() > kCheckpointsKept)
    job->checkpoints.erase(job->checkpoints.begin());
  NoteCheckpoint(*job);
  jobs_.MarkChanged(job->id);
  return absl::OkStatus();
}

void Attempts::NoteCheckpoint(const Job& job) {
  if (!job.spec->IsElastic()) return;
  Running& running = own_.running.at(job.id);
  const int64_t extra_before = running.extra_milligpus;
  Recharge(running);
  if (running.extra_milligpus == extra_before) return;
  for (const Node* node : running.nodes)
    index_.Recount(nodes_.Get(node->info.name));
}

bool Attempts::TakeSilence(const Job& job, Task& task, const Silence& silence) {
  if (silence.revision <= task.status.silence.revision) return false;
  task.status.silence = silence;
  if (job.LiveAttempt()->StacksRound() != 0) orders_.TellTasks(job);
  return true;
}

absl::StatusOr<Job*> Attempts::JobOfLiveTask(TaskId id) {
  Job* job = jobs_.FindLive(id.job);
  if (job != nullptr && job->HasLiveTask(id)) return job;
  return absl::FailedPreconditionError(
      "the task is over, so what it saves no longer counts");
}

void Attempts::Apply(Node& node, const TaskReport& report) {
  if (!node.tasks.contains(report.id)) return;
  Job& job = jobs_.Get(report.id.job);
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
  const bool names_silence = TakeSilence(job, task, report.status.silence);
  if (report.status.phase > task.status.phase) {
    const bool held_resources = task.HoldsResources();
    const bool was_failure = task.status.failure.has_value();
    task.status.silence = std::exchange(task.status, report.status).silence;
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
      if (!task.pool.empty()) passes_.next_scaling = state_.now.steady;
      orders_.ReleaseTask(node, report.id);
    }
    if (held_resources && !task.HoldsResources()) {
      task.release_time = state_.now.wall;
      Running& running = own_.running.at(job.id);
      std::erase(running.nodes, &node);
      Recharge(running);
      index_.Recount(node);
    }
  } else if (report.status.phase == task.status.phase &&
             report.status.notes.size() > task.status.notes.size()) {
    task.status.notes = report.status.notes;
  } else if (!names_port && !names_silence) {
    return;
  }
  jobs_.MarkChanged(job.id);
  Advance(job);
}

void Attempts::GiveUpTask(Node& node, TaskId id, const std::string& cause) {
  TaskStatus status = state_.TaskOf(id).status;
  // An exit that is known stays the truth, so that a job which has run to its
  // end is not run again. A failure may have been the loss's first sign.
  if (status.completed || status.phase < Phase::kExited) {
    status.failure = {.kind = jobs_.Get(id.job).LiveAttempt()->HasCompleted()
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

void Attempts::Advance(Job& job) {
  Attempt& attempt = *job.LiveAttempt();
  const Phase slowest = attempt.SlowestPhase();
  if (attempt.goal == Goal::kRun && slowest >= Phase::kRunning &&
      !attempt.start_time) {
    attempt.start_time = state_.now.wall;
    jobs_.NoteStart(job);
    for (const Node* node : own_.running.at(job.id).nodes) index_.Revise(*node);
  }
  if (slowest == Phase::kFinished) {
    EndAttempt(job);
  } else if (attempt.goal != Goal::kStop &&
             FirstFailedTask(attempt) != nullptr) {
    SetGoal(job, Goal::kStop);
    if (attempt.tasks.size() > 1)
      failed_gangs_.Set(job.id, state_.now.steady + kFailedGangTimeout);
  } else if (attempt.goal == Goal::kPrepare && slowest >= Phase::kReady) {
    SetGoal(job, Goal::kRun);
  }
}

void Attempts::EndAttempt(Job& job) {
  Attempt& attempt = *job.LiveAttempt();
  attempt.end_time = state_.now.wall;
  Recharge(own_.running.at(job.id), /*more_jobs=*/-1);
  own_.running.erase(job.id);
  own_.stopping.erase(job.id);
  failed_gangs_.Clear(job.id);
  attempt.falls_back = !job.cancellation && DoubtsItsSave(job);
  attempt.retry_decision = RetryDecisionOf(job);
  ChooseNextSave(job);
  if (job.IsCancelled() || (job.cancellation && attempt.IsFollowed())) {
    attempt.retry_decision = RetryDecision::kEnd;
  } else {
    job.cancellation.reset();
    job.stopped_early = false;
  }
  nodes_.Judge(job);
  if (attempt.IsFollowed()) {
    jobs_.Enqueue(job, BackoffOf(job));
  } else {
    jobs_.End(job);
  }
}

void Attempts::Interrupt(Job& job, Interruption interruption) {
  if (job.State() == JobState::kStopping && !job.LiveAttempt()->IsResized())
    return;
  interruption.time = state_.now.wall;
  job.LiveAttempt()->interruption = std::move(interruption);
  SetGoal(job, Goal::kStop);
  jobs_.MarkChanged(job.id);
}

void Attempts::SetGoal(Job& job, Goal goal) {
  Attempt& attempt = *job.LiveAttempt();
  attempt.goal = goal;
  if (goal == Goal::kStop) {
    own_.stopping.insert(job.id);
    Reevaluate(job.id);
  }
  orders_.TellTasks(job);
}

void Attempts::Reevaluate(JobId id) {
  for (const Node* node : own_.running.at(id).nodes) index_.Revise(*node);
  passes_.Request();
}

void Attempts::BeginRunning(const Job& job, absl::Duration since) {
  Running& running =
      own_.running[job.id] = {.job = &job,
                              .queue = &accounts_.QueueNamed(job.spec->queue),
                              .user = &accounts_.UserNamed(job.owner),
                              .since = since,
                              .served_before = job.TimeServed()};
  for (auto before = job.attempts.rbegin() + 1;
       before != job.attempts.rend() && before->IsResized(); ++before)
    running.served_in_a_row +=
        std::max(*before->end_time - before->place_time, absl::ZeroDuration());
  for (const Task& task : running.attempt().tasks) {
    if (task.HoldsResources())
      running.nodes.push_back(&nodes_.Get(task.allocation.node));
  }
  if (running.attempt().goal == Goal::kStop) own_.stopping.insert(job.id);
  Recharge(running, /*more_jobs=*/1);
}

void Attempts::Recharge(Running& running, int more_jobs) {
  const std::vector<Task>& tasks = running.attempt().tasks;
  int64_t more = -running.milligpus;
  int64_t more_extra = -running.extra_milligpus;
  for (int rank = 0; rank < std::ssize(tasks); ++rank) {
    if (!tasks[rank].HoldsResources()) continue;
    more += tasks[rank].allocation.Milligpus();
    more_extra += int64_t{running.job->ExtraGpus(rank)} * kWholeGpu;
  }
  accounts_.Charge(running, Use::Of(*running.job->spec, more - more_extra,
                                    more_extra, more_jobs));
}

bool Attempts::IsAway(const Task& task) const {
  const auto node = state_.nodes.find(task.allocation.node);
  return task.status.incomplete || node == state_.nodes.end() ||
         !node->second.IsOnline();
}

void Attempts::GiveUpSilentTasks(JobId id) {
  const Attempt attempt = *jobs_.Get(id).LiveAttempt();
  for (int rank = 0; rank < std::ssize(attempt.tasks); ++rank) {
    // One that has failed by itself is no victim of its node.
    if (const Task& task = attempt.tasks[rank];
        task.status.phase < Phase::kFailing && IsAway(task))
      GiveUpTask(nodes_.Get(task.allocation.node), {id, attempt.number, rank},
                 "it was out of reach when the job failed on its other nodes");
  }
}

}  // namespace muster::scheduler
