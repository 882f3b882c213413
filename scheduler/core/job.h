// A job, its attempts and their tasks.

#ifndef MUSTER_SCHEDULER_CORE_JOB_H_
#define MUSTER_SCHEDULER_CORE_JOB_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job_spec.h"
#include "scheduler/core/node.h"
#include "scheduler/core/sweep.h"

namespace muster::scheduler {

// The store keeps these enums by number, and the API and the agent protocol use
// the same numbers, so a value never changes. The protos document each one.
enum class JobState : uint8_t {
  kQueued = 1,
  kStarting,
  kRunning,
  kStopping,
  kSucceeded,
  kFailed,
  kCancelled
};
enum class Goal : uint8_t { kPrepare = 1, kRun, kStop };
enum class Phase : uint8_t {
  kStaging = 1,
  kReady,
  kRunning,
  kFailing,
  kExited,
  kFinished
};
enum class FailureKind : uint8_t {
  kExited = 1,
  kSignalled,
  kStartFailed,
  kLost,
  kOutputsLost,
  kTimeLimit,
  kOutOfMemory,
  kHung,
  kNodeFault
};
// What follows an attempt.
enum class RetryDecision : uint8_t {
  kEnd,
  kRetry,    // Uses up one of the job's retries.
  kRequeue,  // Does not.
  kGiveUp,   // The job ends, since requeues have led nowhere.
};

struct Failure {
  FailureKind kind = FailureKind::kExited;
  std::optional<int> rank;
  int exit_code = 0;
  std::string message;
  absl::Time time;
};

// Why the scheduler stopped an attempt that had not failed.
struct Interruption {
  enum class Kind : uint8_t {
    kCancelled = 1,
    kHeld,
    kEvicted,
    kGpuFault,
    kPreempted,
    kResized
  };

  Kind kind = Kind::kEvicted;
  std::string words;
  absl::Time time;
};

struct Checkpoint {
  std::string name;
  std::string digest;
  int64_t size_bytes = 0;
  TaskId task;  // Its job's store holds the blobs.
  absl::Time store_time;
  // If several nodes wrote it: by node rank, what each did.
  std::vector<std::string> parts;
};

// What a job had written at one moment, on all of its nodes.
struct Save {
  JobId job = {};  // Its store holds the blobs.
  int attempt = 0;
  std::vector<std::string> parts;  // By node rank. Empty for no files.
  int64_t size_bytes = 0;
  absl::Time store_time;
  std::string checkpoint;  // That which it holds as it was committed, if any.
  // Only a pause in the job's writing says that its last checkpoint is whole.
  bool is_guess = false;
};

// A task's share of a save, as in muster.agent.v1.OfferPartRequest.
struct Part {
  int64_t sequence = 0;
  std::string digest;
  int64_t size_bytes = 0;
  int64_t version = 0;
  int64_t progress_version = 0;
  std::string checkpoint;
  int64_t rests_in_round = 0;
  bool is_certain = false;
};

// What an attempt was given on one node.
struct TaskAllocation {
  int64_t Milligpus() const { return std::ssize(gpus) * gpu_share; }

  std::string node;
  std::vector<Gpu> gpus;
  int64_t millicpus = 0;
  int64_t memory_bytes = 0;
  int processes = 1;
  int gpu_share = kWholeGpu;  // Of each of `gpus`.
};

// As muster.agent.v1.Silence.
struct Silence {
  enum class Level : uint8_t { kUsual, kQuiet, kStalled, kHanging };

  int64_t revision = 0;
  Level level = Level::kUsual;
  absl::Time since;
  absl::Duration longest;
};

// What a node last said of a task.
struct TaskStatus {
  Phase phase = Phase::kStaging;
  std::optional<Failure> failure;
  std::string outputs_digest;
  std::vector<std::string> notes;
  // Every process exited with status 0 before any was asked to stop.
  bool completed = false;
  // The node was lost before the last of its logs and outputs were stored.
  bool incomplete = false;
  // Known once it has exited.
  double cpu_seconds = 0;
  int64_t peak_memory_bytes = 0;
  std::string image_digest;
  Silence silence;
};

struct Task {
  // A GPU is free only after a confirmed exit.
  bool HoldsResources() const { return status.phase < Phase::kExited; }
  bool IsFinished() const { return status.phase == Phase::kFinished; }

  TaskAllocation allocation;
  int first_rank = 0;
  TaskStatus status;
  int first_port = 0;  // Of those that its node has reserved.
  std::optional<absl::Time> release_time;
  // On a pool's node: that pool, and the task's part of the price.
  std::string pool;
  double price = 0;
  Part part;                  // The last that it offered.
  int64_t saved_version = 0;  // Of its part in the job's last save.
};

// The policy's conditions for an attempt.
struct SchedulingInfo {
  // It runs in room that is reserved for these jobs, and so they may preempt
  // it.
  std::vector<JobId> yields_to;
  // It went first since it had waited too long.
  bool overdue = false;
};

struct Attempt {
  int WorldSize() const {
    return tasks.back().first_rank + tasks.back().allocation.processes;
  }
  int Gpus() const;
  bool WasStopped(Interruption::Kind kind) const {
    return interruption && interruption->kind == kind;
  }
  bool IsResized() const { return WasStopped(Interruption::Kind::kResized); }
  // Set if it runs, all of its tasks are silent, and that is unusual for one.
  std::optional<absl::Time> StalledSince() const;
  // Changes each time that all tasks should take their stacks, and is 0
  // in between.
  int64_t StacksRound() const;
  // The phase that every task has reached.
  Phase SlowestPhase() const;
  bool IsIncomplete() const;
  // Whether every process is known to have run to its end.
  bool HasCompleted() const;
  bool IsFollowed() const {
    return retry_decision == RetryDecision::kRetry ||
           retry_decision == RetryDecision::kRequeue;
  }

  int number = 1;
  std::vector<Task> tasks;  // By node rank. Never empty.
  Goal goal = Goal::kPrepare;
  std::string master_address;
  int master_port = 0;
  absl::Time place_time;
  std::optional<absl::Time> start_time;
  std::optional<absl::Time> end_time;
  std::optional<Interruption> interruption;
  std::optional<Checkpoint> resumed_from;
  // It has committed a checkpoint, or saved files that look like one.
  bool checkpointed = false;
  SchedulingInfo scheduling;
  RetryDecision retry_decision = RetryDecision::kEnd;  // Decided at its end.
  std::optional<Save> restored;
  int64_t save_round = 0;
  std::optional<absl::Time> progress_time;  // When it last checkpointed.
  // It failed so soon that the next attempt gets the save before `restored`.
  bool falls_back = false;
};

// An array is a job without attempts. Its elements have the ids that follow its
// own, and each becomes a job only when it is next in line or someone names it.
struct ArrayProgress {
  int Ended() const { return succeeded + failed + cancelled; }
  int CountUnmade() const;
  // Trials that report nothing at all are run for their logs and files.
  bool LacksGoal() const {
    return !has_goal && !other_metrics.empty() && without_goal > 0 &&
           without_goal == succeeded;
  }
  // One trial may have had its own reasons.
  bool GivesUpOnGoal() const { return LacksGoal() && without_goal >= 2; }

  // The elements that are no jobs yet, as ranges from first to last.
  std::map<JobId, JobId> unmade;
  // The element that waits on behalf of those.
  JobId front = {};
  JobId last_started = {};  // The highest that has.
  int succeeded = 0;
  int failed = 0;
  int cancelled = 0;
  JobId first_failure = {};
  int exit_code = 0;  // Of `first_failure`.
  absl::Time cancel_time;
  std::optional<absl::Time> start_time;  // Of the first element that has.

  // For a sweep.
  std::vector<Rung> rungs;
  int stopped_early = 0;  // Among `cancelled`.
  bool out_of_time = false;
  // Whether a trial has reported the goal. Until one has: how many succeeded
  // all the same, and some of the metrics that they did report.
  bool has_goal = false;
  int without_goal = 0;
  std::set<std::string> other_metrics;
};

struct Element {
  JobId array = {};
  int index = 0;
  bool is_trial = false;     // Its array is a sweep.
  bool was_changed = false;  // So its spec is no longer its array's.
};

// As muster.v1.Schedule. Such a job is never in line.
struct Schedule {
  absl::Time next_time;
  JobId last_job = {};
  std::string skipped;
};

// A value, and cheap to copy: the spec is shared.
struct Job {
  // Follows from the rest, so it cannot disagree with it.
  JobState State() const;
  // The attempt that has not ended, or null.
  const Attempt* LiveAttempt() const;
  Attempt* LiveAttempt();

  // Whether a cancellation has ended it, or is what stops it.
  bool IsCancelled() const;

  // Whether the job is known to keep its work when it is stopped.
  bool HasCheckpointed() const;
  // How many GPUs of its last attempt's task are beyond what an elastic job
  // needs, and so are borrowed. None is until the job has saved its work.
  int ExtraGpus(int node_rank) const;
  JobId FolderId() const { return folder_id == JobId{} ? id : folder_id; }

  // Null if the job has never had it.
  const Task* FindTask(TaskId task) const;
  // Null unless Muster has started that rank, as against a launcher.
  const Task* TaskOfRank(const Attempt& attempt, int rank) const;
  // Whether what this task sends still counts.
  bool HasLiveTask(TaskId task) const;
  // How long its attempts that have ended held their resources.
  absl::Duration TimeServed() const;
  // For an array. Any other job's is its own.
  JobId LastId() const;
  // One of an array's elements, as it is before it is made.
  Job ElementWithId(JobId element_id) const;
  // For an array: why the elements that were never made are cancelled, if so.
  std::optional<std::string> CancellationOfElements() const;

  JobId id = {};
  std::string owner;
  std::string request_id;
  std::shared_ptr<const JobSpec> spec;
  absl::Time submit_time;
  std::optional<absl::Time> end_time;
  // Who cancelled it and why, in words. It is dropped if the job turns out to
  // have been at its end already.
  std::optional<std::string> cancellation;
  // Who holds it, in words. No attempt starts meanwhile.
  std::optional<std::string> hold;
  std::vector<Attempt> attempts;
  std::vector<Checkpoint> checkpoints;  // The last few, oldest first.
  // Those of `spec->message.after()` that have not ended.
  std::set<JobId> awaited;
  // The cancellation is since one of those ended the wrong way.
  bool dependency_unmet = false;
  // It is since other trials were doing better.
  bool stopped_early = false;
  std::optional<ArrayProgress> array;
  std::optional<Element> element;
  std::optional<Schedule> schedule;
  std::optional<Save> save;          // The last.
  std::optional<Save> earlier_save;  // From before the last one's checkpoint.
  // For a job that resumes another: the first of them, whose folder it has.
  JobId folder_id = {};
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_JOB_H_
