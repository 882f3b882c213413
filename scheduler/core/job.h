// A job, its attempts and their tasks, and how an attempt comes to its verdict.

#ifndef MUSTER_SCHEDULER_CORE_JOB_H_
#define MUSTER_SCHEDULER_CORE_JOB_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job_spec.h"
#include "scheduler/core/node.h"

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
  kOutputsLost
};

struct Failure {
  FailureKind kind = FailureKind::kExited;
  std::optional<int> rank;
  int exit_code = 0;
  std::string message;
  absl::Time time;
};

// What an attempt was given on one node.
struct Grant {
  std::string node;
  std::vector<Gpu> gpus;
  int64_t millicpus = 0;
  int64_t memory_bytes = 0;
  int processes = 1;
};

// What a node last said of a task.
struct TaskStatus {
  Phase phase = Phase::kStaging;
  std::optional<Failure> failure;
  std::string outputs_digest;
  std::vector<std::string> notes;
};

struct Task {
  // A GPU is free only after a confirmed exit.
  bool HoldsResources() const { return status.phase < Phase::kExited; }
  bool IsFinished() const { return status.phase == Phase::kFinished; }

  Grant grant;
  int first_rank = 0;
  TaskStatus status;
};

struct Attempt {
  int WorldSize() const {
    return tasks.back().first_rank + tasks.back().grant.processes;
  }
  // The phase that every task has reached.
  Phase SlowestPhase() const;
  // The task whose failure is the cause, or null. A lost task outranks the
  // exits that it caused in its peers; otherwise the earliest failure counts,
  // by the nodes' clocks, and lost outputs only if nothing else failed.
  const Task* Culprit() const;

  int number = 1;
  std::vector<Task> tasks;  // By node rank. Never empty.
  Goal goal = Goal::kPrepare;
  std::string master_address;
  int master_port = 0;
  absl::Time place_time;
  std::optional<absl::Time> start_time;
  std::optional<absl::Time> end_time;
};

// A value, and cheap to copy: the spec is shared.
struct Job {
  // Follows from the rest, so it cannot disagree with it.
  JobState State() const;
  // The attempt that has not ended, or null.
  const Attempt* LiveAttempt() const;
  Attempt* LiveAttempt();

  JobId id = {};
  std::string owner;
  std::string request_id;
  std::shared_ptr<const JobSpec> spec;
  absl::Time submit_time;
  std::optional<absl::Time> end_time;
  // Who cancelled it and why, in words.
  std::optional<std::string> cancellation;
  std::vector<Attempt> attempts;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_JOB_H_
