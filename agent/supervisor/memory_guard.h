#ifndef MUSTER_AGENT_SUPERVISOR_MEMORY_GUARD_H_
#define MUSTER_AGENT_SUPERVISOR_MEMORY_GUARD_H_

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "agent/supervisor/task_directory.h"

namespace muster::agent {

// When a node runs out of memory, the kernel kills the process with the highest
// sum of its size and its score, both in thousandths of the node's memory. This
// gives the score of a task without a limit, so that a task over its share
// comes before any within it, however many processes either has.
int OomScore(int64_t used_bytes, int64_t share_bytes, int64_t node_bytes);

// Sets a process's oom_score_adj, as far as the caller may.
void SetOomScore(pid_t pid, int score);

// Follows the memory of a task's processes, through its cgroup or else through
// /proc. It keeps their score, and tells when they have run out.
class MemoryGuard {
 public:
  // The launch's cgroups must have been made.
  explicit MemoryGuard(const Launch& launch);

  // The children that `spawn` starts get the task's score.
  absl::Status Confine(absl::FunctionRef<absl::Status()> spawn) const;

  // How often Check is due. Unset if there is nothing to follow.
  std::optional<std::chrono::milliseconds> interval() const;

  // Returns the cause in words, if the task has run out of memory. The child
  // `helper`, if not 0, is none of the task's.
  std::optional<std::string> Check(pid_t helper);

 private:
  bool HasMovingScore() const { return limit_bytes_ == 0 && share_bytes_ > 0; }
  int64_t ReadUsedBytes() const;
  void UpdateScore();
  bool HasReachedLimit() const;
  std::string DescribeNodeShortage() const;

  const int64_t limit_bytes_;
  const int64_t share_bytes_;
  const Path cgroup_;
  const bool unified_;
  UniqueFd legacy_oom_events_;
  pid_t helper_ = 0;
  int score_;
  bool score_is_new_ = false;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_MEMORY_GUARD_H_
