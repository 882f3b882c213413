// Pools: nodes that come and go with demand.

#ifndef MUSTER_SCHEDULER_CORE_POOL_H_
#define MUSTER_SCHEDULER_CORE_POOL_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "scheduler/core/node.h"

namespace muster::scheduler {

inline constexpr char kPoolLabel[] = "pool";

// The fields are those of muster.v1.Pool, which documents them.
struct PoolSettings {
  std::string name;
  std::string provider;
  std::string scripts;
  std::map<std::string, std::string> settings;
  int min_nodes = 0;
  int max_nodes = 0;
  absl::Duration idle = absl::Minutes(2);
  absl::Duration boot_timeout = absl::Minutes(15);
  double price = 0;
  int gpus = 0;
  bool fake_gpus = false;
  std::string gpu_model;
  int64_t gpu_memory_bytes = 0;
  int64_t millicpus = 0;
  int64_t memory_bytes = 0;
  Labels labels;
};

// This much of a pool is stored.
struct PoolRecord : PoolSettings {
  // How long it asks for no machine after its last failure.
  absl::Duration Backoff() const;

  bool removing = false;
  // Its provider is left alone. A restored backup may be a copy, beside a
  // cluster whose machines it would take for strays.
  bool suspended = false;
  // What its machines turned out to be. Without this, a job that fits the
  // settings and not the machines would start one after another for ever.
  std::optional<NodeInfo> seen;
  std::set<std::string> missing_accounts;
  // Of the tries at starting machines that have failed in a row.
  std::string error;
  int failures = 0;
  absl::Time failure_time;
};

// One machine of a pool. It is stored before the provider is asked for it, and
// ends only once the provider has deleted it, so no crash can leak it.
struct PoolMachine {
  // Stored by number.
  enum class Phase : uint8_t {
    kOrdered = 1,  // The provider may or may not have made it.
    kBooting,
    kJoined,
    kDraining,
    kDeleting
  };

  bool IsStarting() const { return phase < Phase::kJoined; }
  bool IsLeaving() const { return phase > Phase::kJoined; }

  std::string node;
  std::string pool;
  Phase phase = Phase::kOrdered;
  absl::Time start_time;
  std::optional<absl::Time> end_time;
  double price = 0;
  int gpus = 0;
};

struct Pool;

// One of a pool's names, as the empty node that it would be. Placement takes it
// for a node like any other.
struct Slot : Node {
  // Null for a node that is none.
  static const Slot* Of(const Node& node) {
    return node.is_slot ? static_cast<const Slot*>(&node) : nullptr;
  }

  bool IsFree() const;
  bool IsStarting() const {
    return machine != nullptr && machine->IsStarting();
  }
  bool MayBecomeNode() const { return IsFree() || IsStarting(); }

  const Pool* pool = nullptr;
  const PoolMachine* machine = nullptr;
  bool has_node = false;  // The pool's own, or another of that name.
  int failures = 0;       // So that a dead machine of a rack is tried last.
};

struct Pool : PoolRecord {
  bool IsClosing() const { return removing || is_emptying; }
  bool MayGrow() const { return !IsClosing() && !is_pausing && !suspended; }
  bool KnowsCpus() const { return seen || millicpus > 0; }
  // For its nodes.
  Labels AllLabels() const;
  // The N of a name like POOL-N, or else 0.
  int NumberOf(std::string_view node) const;
  // From 1. What is not known of a node is taken to be enough for any job.
  Slot MakeSlot(int number) const;

  std::vector<Slot> slots;  // One for each of `max_nodes`.
  std::map<std::string, PoolMachine, std::less<>> machines;
  bool is_pausing = false;
  bool is_emptying = false;
  // Why its machines could not be listed or deleted, when last tried.
  std::string upkeep_error;
};

inline bool Slot::IsFree() const {
  return machine == nullptr && !has_node && pool->MayGrow();
}

// Less what tells one machine from its like, which its own labels may.
NodeInfo ShapeOf(NodeInfo info);

// The part of a node's price that a task pays: that of the GPUs, or for a task
// without any, that of the CPUs.
double PartOfPrice(const NodeInfo& info, bool exclusive, int64_t milligpus,
                   int64_t millicpus);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_POOL_H_
