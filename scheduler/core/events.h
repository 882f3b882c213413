// What goes into the core.
#ifndef MUSTER_SCHEDULER_CORE_EVENTS_H_
#define MUSTER_SCHEDULER_CORE_EVENTS_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/core/job_spec.h"
#include "scheduler/core/node.h"

namespace muster::scheduler {

struct Timeouts {
  // From the end of a node's stream until its jobs are requeued.
  absl::Duration node = absl::Minutes(1);
  // How long a node that failed job after job is set aside.
  absl::Duration probation = absl::Minutes(10);
};

struct Submission {
  JobSpec spec;
  std::string owner;
  std::string request_id;
  std::optional<Checkpoint> resume_from;
  std::optional<Save> restore;
  JobId folder_id = {};
  // How those of `spec.message.after()` ended that have: the core has forgotten
  // them.
  std::map<JobId, JobState> endings;
  // The same for the elements of those that it awaits one by one, by index.
  std::map<JobId, std::map<int, JobState>> element_endings;
  // It is refused if its owner has this many jobs that have not ended.
  int64_t most_unended = INT64_MAX;
  std::optional<Schedule> schedule;
};

struct TaskReport {
  TaskId id;
  TaskStatus status;
  int first_port = 0;
};

// An agent's first message.
struct Registration {
  std::string agent_process;
  int64_t stream_number = 0;
  NodeInfo info;
  Health health;
  std::vector<TaskReport> reports;  // Of every task that it has.
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_EVENTS_H_
