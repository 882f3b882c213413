#ifndef MUSTER_SCHEDULER_CORE_NODE_H_
#define MUSTER_SCHEDULER_CORE_NODE_H_

#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/core/ids.h"

namespace muster::scheduler {

struct Gpu {
  int index = 0;
  std::string uuid;
  std::string model;
  int64_t memory_bytes = 0;
  bool fake = false;

  bool operator==(const Gpu&) const = default;
};

// Ordered by the scarcest kind first, which is the order of best fit.
struct Resources {
  int gpus = 0;
  int64_t millicpus = 0;
  int64_t memory_bytes = 0;

  auto operator<=>(const Resources&) const = default;
};

// What an agent says of its machine. This much of a node is stored.
struct Machine {
  Resources Capacity() const {
    return {.gpus = static_cast<int>(gpus.size()),
            .millicpus = millicpus,
            .memory_bytes = memory_bytes};
  }
  bool operator==(const Machine&) const = default;

  std::string name;
  std::string agent_id;
  std::string address;
  std::vector<Gpu> gpus;
  int64_t millicpus = 0;
  int64_t memory_bytes = 0;
};

struct Node {
  bool IsOnline() const { return session.has_value(); }

  Machine machine;
  std::optional<SessionId> session;
  std::string agent_process;  // The one that holds the session.
  // Its tasks that have not finished.
  std::set<TaskId> tasks;
  // What those leave over.
  Resources free;
  std::vector<Gpu> free_gpus;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_NODE_H_
