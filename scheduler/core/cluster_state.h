#ifndef MUSTER_SCHEDULER_CORE_CLUSTER_STATE_H_
#define MUSTER_SCHEDULER_CORE_CLUSTER_STATE_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <ranges>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "scheduler/core/account.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/core/node.h"
#include "scheduler/core/pool.h"
#include "scheduler/core/timers.h"

namespace muster::scheduler {

// A job's live attempt.
struct Running {
  const Attempt& attempt() const { return job->attempts.back(); }

  const Job* job = nullptr;
  Queue* queue = nullptr;
  User* user = nullptr;
  absl::Duration since;  // By the steady clock.
  absl::Duration served_before;
  // Of that, in the attempts which only resizes part from this one.
  absl::Duration served_in_a_row;
  // What it still holds.
  int64_t milligpus = 0;
  int64_t extra_milligpus = 0;  // Among those.
  std::vector<const Node*> nodes;
};

inline int64_t MilligpusOf(const Portion& portion) {
  const Running& running = *portion.running;
  return portion.is_extra ? running.extra_milligpus
                          : running.milligpus - running.extra_milligpus;
}

// Whether its job has been told to stop, and will not come back for it.
inline bool IsGivenUp(const Portion& portion) {
  const Attempt& attempt = portion.running->attempt();
  return attempt.goal == Goal::kStop &&
         (portion.is_extra || !attempt.IsResized());
}

struct ByName {
  bool operator()(const Node* a, const Node* b) const {
    return a->info.name < b->info.name;
  }
};

// What is free on a node, whichever of its GPUs that is on. The scarcest kind
// comes first, which is the order of best fit.
struct FreeCapacity {
  static FreeCapacity Of(Resources resources) {
    std::ranges::sort(resources.gpus);
    return {resources.Milligpus(), std::move(resources)};
  }
  bool operator<(const FreeCapacity& other) const {
    return std::tie(milligpus, resources.millicpus, resources.memory_bytes,
                    resources.gpus) <
           std::tie(other.milligpus, other.resources.millicpus,
                    other.resources.memory_bytes, other.resources.gpus);
  }

  int milligpus = 0;
  Resources resources;
};

// The nodes that have certain labels.
struct NodeGroup {
  void Unlist(const Node& node, const FreeCapacity& capacity) {
    const auto alike = open.find(capacity);
    if (alike == open.end()) return;
    alike->second.erase(&node);
    if (alike->second.empty()) open.erase(alike);
  }

  std::set<const Node*, ByName> nodes;
  // Those that take work, from the fullest to the emptiest.
  std::map<FreeCapacity, std::set<const Node*, ByName>> open;
  int64_t milligpus = 0;
  int64_t firm_milligpus = 0;  // Held by jobs that are not preemptible.
  std::vector<const Slot*> slots;
};

// Each of the next five is changed by the one part of the core that it is named
// for, apart from what NodeIndex derives.

struct JobsState {
  std::map<JobId, Job> jobs;
  // The jobs that wait for nothing but the policy.
  std::set<JobId> waiting;
};

struct AttemptsState {
  std::map<JobId, Running> running;
  std::set<JobId> stopping;  // Those of them that were told to.
};

struct NodesState {
  std::map<std::string, Node, std::less<>> nodes;
  // Nodes that have failed job after job. Others are to be tried first.
  std::set<std::string> suspects;
};

struct AccountsState {
  std::map<std::string, Queue, std::less<>> queues;
  std::map<std::string, User, std::less<>> users;
  std::map<JobId, Use> array_use;  // Of every live array.
  Use common_use;
  int64_t guaranteed_milligpus = 0;
};

struct PoolsState {
  std::map<std::string, Pool, std::less<>> pools;
};

// The nodes and the jobs that have not ended, indexed so that a scheduling pass
// need not look at all of them. Policies and all parts of the core read it.
struct ClusterState : JobsState,
                      AttemptsState,
                      NodesState,
                      AccountsState,
                      PoolsState {
  const Task& TaskOf(TaskId id) const {
    return jobs.at(id.job).attempts[id.attempt - 1].tasks[id.node_rank];
  }

  // The live array with this element, if that is yet to be made. Otherwise
  // null.
  const Job* ArrayToMake(JobId element) const {
    const auto after = array_use.lower_bound(element);
    if (after == array_use.begin()) return nullptr;
    const Job& array = jobs.at(std::prev(after)->first);
    const auto range = array.array->unmade.upper_bound(element);
    return range != array.array->unmade.begin() &&
                   element <= std::prev(range)->second
               ? &array
               : nullptr;
  }

  // Null for a node that is no pool's.
  const PoolMachine* MachineOf(std::string_view node) const {
    const auto pool = pools.find(node.substr(0, node.rfind('-')));
    if (pool == pools.end()) return nullptr;
    const auto machine = pool->second.machines.find(node);
    return machine == pool->second.machines.end() ? nullptr : &machine->second;
  }

  const NodeGroup& AllNodes() const { return groups.at({}); }
  // The queues without a guarantee of their own have one together: all that the
  // others leave. A share is that, or one queue with a guarantee.
  const Use& ShareOf(const Queue& queue) const {
    return queue.gpus ? queue.use : common_use;
  }
  int64_t GuaranteeOf(const Queue& queue) const {
    if (queue.gpus) return int64_t{*queue.gpus} * kWholeGpu;
    return std::max<int64_t>(0, possible_milligpus - guaranteed_milligpus);
  }

  // How many elements are yet to be made, if this job is their array's front.
  int FollowersOf(JobId id) const {
    const std::optional<Element>& element = jobs.at(id).element;
    if (!element) return 0;
    const ArrayProgress& array = *jobs.at(element->array).array;
    return array.front == id ? array.CountUnmade() : 0;
  }

  // The nodes with a higher revision, so that an index of them need look again
  // only at those.
  auto RevisedSince(uint64_t revision) const {
    return std::ranges::subrange(nodes_by_revision.upper_bound(revision),
                                 nodes_by_revision.end()) |
           std::views::values;
  }
  uint64_t LastRevision() const {
    return nodes_by_revision.empty() ? 0 : nodes_by_revision.rbegin()->first;
  }

  Instant now;

  // The rest is NodeIndex's.
  // One for all nodes, and one for the labels of each queue.
  std::map<Labels, NodeGroup> groups;
  // Of all nodes, with every pool at its maximum.
  int64_t possible_milligpus = 0;
  // Rises with each change of a node, other than of what it holds.
  uint64_t nodes_version = 0;
  std::map<uint64_t, const Node*> nodes_by_revision;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_CLUSTER_STATE_H_
