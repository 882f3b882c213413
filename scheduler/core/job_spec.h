// What a job asks for.

#ifndef MUSTER_SCHEDULER_CORE_JOB_SPEC_H_
#define MUSTER_SCHEDULER_CORE_JOB_SPEC_H_

#include <cmath>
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
#include "muster/v1/job.pb.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {

// GPUs are counted in thousandths.
inline constexpr int kWholeGpu = 1000;

// For CPUs too.
inline double FromThousandths(int64_t amount) {
  return static_cast<double>(amount) / 1000;
}
inline int64_t ToThousandths(double amount) {
  return std::llround(amount * 1000);
}

// The part of a request that decides where it fits. Jobs with equal demands
// wait in one line, and one refusal answers for all of them.
struct Demand {
  int gpus = 0;              // Over all nodes.
  int nodes = 0;             // 0: one, or with `ddp` as few as fit.
  bool ddp = false;          // One process a GPU.
  int procs_per_node = 0;    // 0: as `ddp` says, or else one.
  bool mpi = false;          // Those are slots, which the job fills by itself.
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
  // The sizes of its large inputs, by digest. Each node gets them all.
  std::map<std::string, int64_t> inputs;

  int64_t Milligpus() const { return int64_t{gpus} * gpu_share; }
  // Whether the processes are told their ranks.
  bool IsRanked() const { return (ddp || procs_per_node > 0) && !mpi; }
  int ProcessesFor(int gpus_on_node) const {
    if (procs_per_node > 0) return procs_per_node;
    return ddp && gpus_on_node > 0 ? gpus_on_node : 1;
  }

  auto operator<=>(const Demand&) const = default;
};

// The API's message, whole, and in handier form the few things that the policy
// reads in every pass. The policy tries changed copies of those; a job's own
// change only together with its message.
struct JobSpec {
  // `message` must have passed CompleteJobSpec. `account` is as in Demand.
  static JobSpec Of(v1::JobSpec message, std::string account = "");

  // Zero is none.
  void SetTimeLimit(absl::Duration limit);
  bool IsElastic() const { return !larger.empty(); }
  bool IsSweep() const { return message.has_sweep(); }
  const v1::Sweep& sweep() const { return message.sweep(); }

  int priority = 0;
  Demand demand;               // Of an elastic job, the least.
  std::vector<Demand> larger;  // Its other sizes, ascending.
  absl::Duration grace;
  absl::Duration time_limit;
  std::string queue = kDefaultQueue;
  bool preemptible = false;
  std::optional<ArrayShape> array;  // Elements share the spec; trials do not.

  // These two are the scheduler's own, and are stored beside the message.
  bool time_limit_is_default = false;  // It is its queue's.
  std::string own_secrets;  // Only the key under which they are stored.

  v1::JobSpec message;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_JOB_SPEC_H_
