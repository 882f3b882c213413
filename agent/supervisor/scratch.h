#ifndef MUSTER_AGENT_SUPERVISOR_SCRATCH_H_
#define MUSTER_AGENT_SUPERVISOR_SCRATCH_H_

#include "absl/status/status.h"
#include "agent/supervisor/task_directory.h"
#include "common/base/unique_fd.h"

namespace muster::agent {

inline constexpr char kSharedMemoryFolder[] = "/dev/shm";

// Covers that folder with an empty one, which holds at least `bytes`. The
// caller must have its own mounts.
absl::Status MountSharedMemory(int64_t bytes);

// A task's own TMPDIR and /dev/shm. The agent removes the former: outside the
// task's mount namespace, it cannot stray into what the job has mounted there.
class Scratch {
 public:
  // RESOURCE_EXHAUSTED if it fails. Call it before any thread starts.
  absl::Status Make(const Launch& launch);

  // Has the memory go back as soon as the task's processes are gone.
  void FreeSharedMemory();

 private:
  absl::Status MakeTemporaryDirectory(const Launch& launch);

  UniqueFd temporary_directory_;
  bool has_shared_memory_ = false;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_SCRATCH_H_
