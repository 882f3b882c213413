#ifndef MUSTER_SCHEDULER_CORE_NODE_H_
#define MUSTER_SCHEDULER_CORE_NODE_H_

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "common/base/labels.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/resources.h"

namespace muster::scheduler {

struct Gpu {
  int index = 0;
  std::string uuid;
  std::string model;
  int64_t memory_bytes = 0;
  bool fake = false;
  std::vector<int> nvlinks;  // The indices of its NVLink neighbours.

  bool operator==(const Gpu&) const = default;
};

struct NodeGroup;
struct Running;

// What an agent says of its node.
struct NodeInfo {
  bool operator==(const NodeInfo&) const = default;

  std::string name;
  std::string agent_id;
  std::string address;
  std::vector<Gpu> gpus;
  int64_t millicpus = 0;
  int64_t memory_bytes = 0;
  std::optional<int> installed_gpus;  // Offered or not. Unset with fake ones.
  Labels labels;
  std::set<std::string> runtimes;
  bool runs_as_owner = false;
};

// Words about some of a node's GPUs, by UUID.
using GpuNotes = std::map<std::string, std::string>;

// What an agent says of how its node is now. It is not stored.
struct Health {
  bool operator==(const Health&) const = default;

  int64_t revision = 0;
  GpuNotes held_gpus;
  GpuNotes broken_gpus;
  std::string unfit;
  std::set<std::string, std::less<>> cached_inputs;  // Their digests.
  std::set<std::string> accounts;
  bool knows_accounts = false;
  int64_t disk_room_bytes = INT64_MAX;  // For further inputs.
};

// What the scheduler and its admins have decided about a node.
struct NodeConditions {
  bool operator==(const NodeConditions&) const = default;

  bool lost = false;
  std::optional<std::string> drained;
  std::optional<std::string> set_aside;
  bool on_probation = false;  // `set_aside` ends by itself.
  GpuNotes withheld_gpus;
  // The faults that were acted on, so that a resumed node stays open.
  GpuNotes known_faults;
  // These override the agent's. An empty value hides one.
  Labels labels;
};

// This much of a node is stored.
struct NodeRecord {
  NodeInfo info;
  NodeConditions conditions;
};

// What a running job gives up as one: all that it needs, or an elastic job's
// extra GPUs.
struct Portion {
  bool operator==(const Portion&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Portion& portion) {
    return Hash::combine(std::move(hash), portion.running, portion.is_extra);
  }

  const Running* running = nullptr;
  bool is_extra = false;
};

// A portion's part of a node.
struct RunningTask {
  Portion portion;
  Resources resources;  // Less any GPU that is blocked.
};

struct Node : NodeRecord {
  bool IsOnline() const { return stream_id.has_value(); }
  bool IsSetAside() const {
    return conditions.set_aside || !health.unfit.empty();
  }
  bool TakesWork() const {
    return IsOnline() && !conditions.drained && !IsSetAside() && !is_arriving;
  }

  // What an offline node has is not known.
  bool LacksAccount(const std::string& account) const {
    return info.runs_as_owner && IsOnline() && !account.empty() &&
           !health.accounts.contains(account);
  }
  // Why the GPU is not given out, or null.
  const std::string* BlockOn(const Gpu& gpu) const {
    for (const GpuNotes* notes :
         {&health.broken_gpus, &conditions.withheld_gpus, &health.held_gpus}) {
      if (const auto note = notes->find(gpu.uuid); note != notes->end())
        return &note->second;
    }
    return nullptr;
  }

  bool is_slot = false;
  // It is a pool's, and has yet to show that it can run jobs.
  bool is_arriving = false;
  Health health;
  std::optional<StreamId> stream_id;
  // Of the last stream.
  std::string agent_process;
  int64_t stream_number = 0;
  int64_t orders_sent = 0;  // In the stream.
  // Its tasks that have not finished.
  std::set<TaskId> tasks;
  absl::Duration idle_since;  // By the steady clock, if it has none.
  // The rest follows from the above; NodeIndex keeps it so.
  Labels labels;
  std::vector<NodeGroup*> groups;
  // What it has, less the GPUs that are blocked.
  Resources usable;
  // What its running tasks leave of that.
  Resources free;
  std::vector<RunningTask> running_tasks;
  // Of the running tasks that are not preemptible.
  int64_t firm_milligpus = 0;
  // Becomes the highest of all nodes' when its running tasks change, or one of
  // them starts, is told to stop or has its first checkpoint.
  uint64_t revision = 0;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_NODE_H_
