#ifndef MUSTER_AGENT_SUPERVISOR_IMAGE_HOLDER_H_
#define MUSTER_AGENT_SUPERVISOR_IMAGE_HOLDER_H_

#include <sys/types.h>

#include "absl/status/status.h"
#include "agent/supervisor/task_directory.h"
#include "common/base/unique_fd.h"

namespace muster::agent {

// Keeps one container of a task's image open, with a writable layer. All of the
// task's processes join it, and so see each other's changes: an overlay cannot
// be mounted twice.
class ImageHolder {
 public:
  ImageHolder() = default;
  ImageHolder(const ImageHolder&) = delete;
  ImageHolder& operator=(const ImageHolder&) = delete;
  ~ImageHolder();

  // With the supervisor's own rights.
  static absl::Status MakeLayer(const TaskDirectory& directory);
  // As the task's owner. It has the wrapper of `launch` join the container.
  // After an error, each process gets a read-only one of its own.
  absl::Status Start(const TaskDirectory& directory, Launch& launch);

  // 0 if there is none.
  pid_t pid() const { return pid_; }
  void Release() { input_.Close(); }
  void Reaped(pid_t pid) {
    if (pid == pid_) pid_ = 0;
  }

 private:
  pid_t pid_ = 0;
  UniqueFd input_;  // It ends when this closes.
  Path lock_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_IMAGE_HOLDER_H_
