// The running jobs that could make room.

#ifndef MUSTER_SCHEDULER_POLICY_TENANTS_H_
#define MUSTER_SCHEDULER_POLICY_TENANTS_H_

#include <optional>
#include <set>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "scheduler/core/cluster_state.h"

namespace muster::scheduler {

// Whether it is being stopped, with a grace short enough to wait for.
bool IsLeaving(const Running& running);

// A job that is preemptible or leaving, with what a pass asks about it again
// and again.
struct Stoppable {
  const Running* running = nullptr;
  const Use* share = nullptr;
  int priority = 0;
  int level = 0;
  bool is_leaving = false;
  bool is_protected = false;
  bool is_filler = false;  // It runs in reserved room.
  bool has_checkpoint = false;
};

std::optional<Stoppable> AsStoppable(const ClusterState& state,
                                     const Running& running);

// Those on one node.
struct Tenancy {
  const Node* node = nullptr;
  std::vector<std::pair<Stoppable, Room>> tenants;
  std::vector<JobId> yielded_to;
  // It holds for this revision of the node, until this time.
  uint64_t revision = 0;
  absl::Duration expiry = -absl::InfiniteDuration();
};

// Keeps the tenancies from pass to pass, and looks again only at nodes that
// have changed.
class Tenants {
 public:
  void BeginPass(const ClusterState& state);

  // One for each node of the group that takes work, as at the pass's first
  // call: a job that starts in a pass is no victim in it.
  std::span<const Tenancy> Of(const ClusterState& state,
                              const NodeGroup& group);

  // Whether one of those runs in room that was reserved for this job.
  bool AnyYieldsTo(JobId id) const { return yielded_to_.contains(id); }
  // When time alone changes one of those that this pass has asked for.
  absl::Duration next_change() const { return next_change_; }

 private:
  struct Survey {
    std::vector<Tenancy> tenancies;
    uint64_t pass = 0;
  };

  absl::flat_hash_map<const NodeGroup*, Survey> surveys_;
  uint64_t nodes_version_ = 0;
  uint64_t pass_ = 0;
  absl::Duration next_change_;
  std::set<JobId> yielded_to_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_TENANTS_H_
