#ifndef MUSTER_AGENT_SUPERVISOR_MEMORY_LIMIT_H_
#define MUSTER_AGENT_SUPERVISOR_MEMORY_LIMIT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/file.h"

namespace muster::agent {

// Where this process may make cgroups that limit memory, or an empty path.
Path FindCgroupParent();

// Holds a task's processes, together, to an amount of memory: by a cgroup, in
// which the kernel kills them, or else by looking at what they use.
class MemoryLimit {
 public:
  // Makes the cgroup, if one is named and that is allowed.
  MemoryLimit(int64_t limit_bytes, Path cgroup);
  MemoryLimit(const MemoryLimit&) = delete;
  MemoryLimit& operator=(const MemoryLimit&) = delete;
  ~MemoryLimit();

  // The limit holds for the children that `spawn` starts.
  absl::Status Confine(absl::FunctionRef<absl::Status()> spawn);

  // In words, if the limit has been passed.
  std::optional<std::string> FindBreach() const;

 private:
  int64_t limit_bytes_;
  Path cgroup_;
  bool unified_ = false;  // Version 2 of cgroups.
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_MEMORY_LIMIT_H_
