// What a job asks for.

#ifndef MUSTER_SCHEDULER_CORE_JOB_SPEC_H_
#define MUSTER_SCHEDULER_CORE_JOB_SPEC_H_

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {

// The part of a request that decides where it fits. Jobs with equal demands
// wait in one line, and one refusal answers for all of them.
struct Demand {
  int gpus = 0;              // Over all nodes.
  int nodes = 0;             // 0: one, or with `ddp` as few as fit.
  bool ddp = false;          // One process a GPU.
  int procs_per_node = 0;    // 0: as `ddp` says, or else one.
  int64_t millicpus = 0;     // On each node. 0: the default.
  int64_t memory_bytes = 0;  // On each node. 0: the default.

  // Whether the processes are told their ranks.
  bool IsRanked() const { return ddp || procs_per_node > 0; }
  int ProcessesFor(int gpus_on_node) const {
    if (procs_per_node > 0) return procs_per_node;
    return ddp && gpus_on_node > 0 ? gpus_on_node : 1;
  }

  auto operator<=>(const Demand&) const = default;
};

// The fields are those of muster.v1.JobSpec, which documents them.
struct JobSpec {
  std::vector<std::string> command;
  std::string name;
  std::string experiment;
  int priority = 0;
  Demand demand;
  absl::Duration grace;
  std::map<std::string, std::string> env;
  std::string code_digest;
  std::string in_place_directory;
  std::map<std::string, std::string> inputs;
  std::string search_path;
  std::string python_environment;
  absl::Duration time_limit;  // Zero: none.
  int retries = 0;
  bool no_requeue = false;
  absl::Duration hang_timeout;  // Zero: none.
  bool hold = false;
  JobId resume_from = {};
  std::string resume_checkpoint;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_JOB_SPEC_H_
