// Queues and users: what each may use, and what it does.

#ifndef MUSTER_SCHEDULER_CORE_ACCOUNT_H_
#define MUSTER_SCHEDULER_CORE_ACCOUNT_H_

#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>
#include <string>

#include "absl/time/time.h"
#include "common/base/labels.h"
#include "scheduler/core/job_spec.h"

namespace muster::scheduler {

struct NodeGroup;

// What some live attempts hold together.
struct Use {
  // What one job holds, or with negative amounts gives back.
  static Use Of(const JobSpec& spec, int64_t base_milligpus,
                int64_t extra_milligpus, int jobs) {
    return {.milligpus = base_milligpus + extra_milligpus,
            .base_milligpus = base_milligpus,
            .firm_milligpus = spec.preemptible ? 0 : base_milligpus,
            .jobs = jobs};
  }
  Use& operator+=(const Use& other) {
    milligpus += other.milligpus;
    base_milligpus += other.base_milligpus;
    firm_milligpus += other.firm_milligpus;
    jobs += other.jobs;
    return *this;
  }

  int64_t milligpus = 0;
  // Less elastic jobs' extra GPUs, which count against no guarantee.
  int64_t base_milligpus = 0;
  int64_t firm_milligpus = 0;  // Of those, what is not preemptible.
  int64_t jobs = 0;
};

// The fields are those of muster.v1.Queue, which documents them.
struct QueueRecord {
  std::string name;
  std::optional<int> gpus;
  std::optional<int> max_gpus;
  Labels node_labels;
  absl::Duration default_time_limit;  // Zero: none.
  absl::Duration max_time_limit;      // Zero: none.
};

struct Queue : QueueRecord {
  NodeGroup* group = nullptr;
  Use use;
};

struct UserLimits {
  std::optional<int> max_gpus;
  std::optional<int> max_jobs;
  std::optional<int> max_priority;
};

inline constexpr absl::Duration kUseHalfLife = absl::Hours(24);

struct UserRecord {
  std::string name;
  UserLimits limits;
  // GPU seconds, each discounted by its age, as of `use_time`.
  double recent_use = 0;
  absl::Time use_time;
};

struct User : UserRecord {
  double RecentUse(absl::Duration now) const {
    const double kept =
        std::exp2(-absl::FDivDuration(now - use_since, kUseHalfLife));
    const double mean_life =
        absl::ToDoubleSeconds(kUseHalfLife) / std::numbers::ln2;
    return (recent_use * kept) + (static_cast<double>(use.milligpus) /
                                  kWholeGpu * mean_life * (1 - kept));
  }

  Use use;
  absl::Duration use_since;  // `use_time` by the steady clock.
  int64_t unended_jobs = 0;  // An array counts once.
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_ACCOUNT_H_
