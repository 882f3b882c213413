#ifndef MUSTER_SCHEDULER_CORE_IDS_H_
#define MUSTER_SCHEDULER_CORE_IDS_H_

#include <compare>
#include <cstdint>

namespace muster::scheduler {

// Positive, in order of arrival, and never reused.
enum class JobId : int64_t {};

// One control stream of one agent. What a replaced stream still delivers is
// told apart by this.
enum class StreamId : uint64_t {};

constexpr int64_t Number(JobId id) { return static_cast<int64_t>(id); }

struct TaskId {
  JobId job = {};
  int attempt = 0;
  int node_rank = 0;

  auto operator<=>(const TaskId&) const = default;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_IDS_H_
