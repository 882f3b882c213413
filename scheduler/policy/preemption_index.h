// The running jobs that could make room.

#ifndef MUSTER_SCHEDULER_POLICY_PREEMPTION_INDEX_H_
#define MUSTER_SCHEDULER_POLICY_PREEMPTION_INDEX_H_

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "scheduler/core/cluster_state.h"

namespace muster::scheduler {

// Whether it is being stopped, with a grace short enough to wait for.
bool IsLeaving(const Portion& portion);

// What many jobs have in common, and mostly decides who may stop them.
struct PreemptionClass {
  auto operator<=>(const PreemptionClass&) const = default;

  const Queue* queue = nullptr;
  const Use* share = nullptr;
  int priority = 0;
  int level = 0;
  bool is_leaving = false;
  bool is_protected = false;
  bool is_extra = false;  // Any job may have it.
};

// A portion that is preemptible, extra or leaving, with what a pass asks about
// it again and again.
struct Stoppable : PreemptionClass {
  Portion portion() const { return {running, is_extra}; }
  int64_t milligpus() const { return MilligpusOf(portion()); }

  const Running* running = nullptr;
  bool is_filler = false;  // It runs in reserved room.
  bool has_checkpoint = false;
};

std::optional<Stoppable> AsStoppable(const ClusterState& state,
                                     const Portion& portion);

// Those on one node.
struct NodeCandidates {
  const Node* node = nullptr;
  std::vector<std::pair<Stoppable, Resources>> jobs;
  std::vector<JobId> yielded_to;
};

// Keeps each node's candidates from pass to pass, and looks again only at nodes
// that have changed. Each answer is as of the pass's first about that group: a
// job that starts in a pass is no victim in it.
class PreemptionIndex {
 public:
  void BeginPass(const ClusterState& state);

  // The group's nodes with a candidate that is so exposed, or that runs in room
  // which was reserved for `holder`. They are in no order, and may repeat.
  std::vector<const Node*> NodesWith(
      const ClusterState& state, const NodeGroup& group,
      absl::FunctionRef<bool(const PreemptionClass&)> is_exposed, JobId holder);
  // One for each of the nodes that is the group's and takes work, by name.
  std::vector<const NodeCandidates*> Of(const ClusterState& state,
                                        const NodeGroup& group,
                                        std::span<const Node* const> nodes);

  // These two are about the groups that this pass has asked about.
  bool AnyYieldsTo(JobId holder) const;
  // When time alone changes a node's candidates.
  absl::Duration next_change() const;

 private:
  // The numbers are places in `candidates_by_node`.
  struct GroupIndex {
    void Redo(const ClusterState& state, size_t place);

    std::vector<NodeCandidates> candidates_by_node;
    absl::flat_hash_map<const Node*, size_t> places;
    std::map<PreemptionClass, std::set<size_t>> by_class;
    std::map<JobId, std::set<size_t>> by_holder;
    Timers<size_t> expiries;
    uint64_t revision = 0;
    uint64_t pass = 0;
  };

  const GroupIndex& GroupIndexOf(const ClusterState& state,
                                 const NodeGroup& group);

  std::map<const NodeGroup*, GroupIndex> group_indices_;
  uint64_t nodes_version_ = 0;
  uint64_t pass_ = 0;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_PREEMPTION_INDEX_H_
