// What a job asks for.

#ifndef MUSTER_SCHEDULER_CORE_JOB_SPEC_H_
#define MUSTER_SCHEDULER_CORE_JOB_SPEC_H_

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "common/base/array_shape.h"
#include "common/base/job_bounds.h"
#include "common/base/labels.h"
#include "common/base/params.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/sweep.h"

namespace muster::scheduler {

// GPUs are counted in thousandths.
inline constexpr int kWholeGpu = 1000;

// The part of a request that decides where it fits. Jobs with equal demands
// wait in one line, and one refusal answers for all of them.
struct Demand {
  int gpus = 0;              // Over all nodes.
  int nodes = 0;             // 0: one, or with `ddp` as few as fit.
  bool ddp = false;          // One process a GPU.
  int procs_per_node = 0;    // 0: as `ddp` says, or else one.
  int64_t millicpus = 0;     // On each node. 0: the default.
  int64_t memory_bytes = 0;  // On each node. 0: the default.

  int gpu_share = kWholeGpu;  // Less only with one GPU.
  std::string gpu_model;
  int64_t gpu_memory_bytes = 0;
  Labels node_labels;
  std::set<std::string> only_nodes;
  std::set<std::string> avoid_nodes;
  std::set<std::string> runtimes;  // That a node must have.
  bool exclusive = false;
  std::string account;  // The owner's, on a team's cluster.

  int64_t Milligpus() const { return int64_t{gpus} * gpu_share; }
  // Whether the processes are told their ranks.
  bool IsRanked() const { return ddp || procs_per_node > 0; }
  int ProcessesFor(int gpus_on_node) const {
    if (procs_per_node > 0) return procs_per_node;
    return ddp && gpus_on_node > 0 ? gpus_on_node : 1;
  }

  auto operator<=>(const Demand&) const = default;
};

struct Dependency {
  // As in muster.v1.Dependency, and stored by number.
  enum class Condition : uint8_t { kSuccess = 1, kFailure, kAny };

  JobId job = {};
  Condition condition = Condition::kSuccess;
};

// As muster.v1.Input.
struct Input {
  bool operator==(const Input&) const = default;

  std::string digest;
  std::string dataset;
  int version = 0;
  std::string node_path;
  JobId job = {};
  std::string job_path;
  int64_t size_bytes = 0;
};

// As muster.v1.Provenance.
struct Provenance {
  std::string git_commit;
  std::string git_branch;
  bool git_dirty = false;
  std::string packages_digest;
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
  std::map<std::string, Input> inputs;
  std::string search_path;
  std::string python_environment;
  absl::Duration time_limit;  // Zero: none.
  int retries = 0;
  std::vector<int> no_retry_on;
  bool no_requeue = false;
  absl::Duration hang_timeout;  // Zero: none.
  bool hold = false;
  JobId resume_from = {};
  std::string resume_checkpoint;
  std::string queue = kDefaultQueue;
  bool preemptible = false;
  std::optional<ArrayShape> array;  // Elements share the spec; trials do not.
  std::vector<Dependency> after;
  bool time_limit_is_default = false;  // It is its queue's.
  Params params;
  std::optional<Sweep> sweep;
  Provenance provenance;
  bool interactive = false;
  std::optional<absl::Time> begin_time;
  int ports = 0;
  bool tensorflow = false;
  std::string image;
  std::string conda_file;
  std::string conda_text;
  std::set<std::string> secrets;
  bool start_over = false;
  bool is_private = false;
  std::string own_secrets;  // Only the key under which they are stored.
  std::set<std::string> own_secret_names;
  std::map<std::string, std::string> source_folders;
  JobId environment_from = {};
  bool singleton = false;
  std::optional<uint32_t> umask;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_JOB_SPEC_H_
