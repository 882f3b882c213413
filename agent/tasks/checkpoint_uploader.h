#ifndef MUSTER_AGENT_TASKS_CHECKPOINT_UPLOADER_H_
#define MUSTER_AGENT_TASKS_CHECKPOINT_UPLOADER_H_

#include <cstdint>
#include <future>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "agent/supervisor/task_directory.h"
#include "agent/tasks/node_context.h"

namespace muster::agent {

// Gives the scheduler the checkpoints that a task's supervisor has frozen: one
// at a time, and always the newest.
class CheckpointUploader {
 public:
  CheckpointUploader(Courier& courier, wire::TaskId task,
                     const TaskDirectory& directory)
      : courier_(courier), task_(std::move(task)), directory_(directory) {}

  // Begins an upload in the background, if there is one to do and it is due.
  // Returns the note as the one before left it.
  std::string UploadSome();

  // For a task that has exited: returns once its last checkpoint is stored.
  // UNAVAILABLE if that should be tried again.
  absl::Status UploadRest();

  // Why a checkpoint was first given up, if any was. Ask after UploadRest.
  const std::string& note() const { return note_; }

 private:
  absl::Status UploadNewest();
  absl::Status Upload(int64_t sequence);

  Courier& courier_;
  const wire::TaskId task_;
  const TaskDirectory& directory_;
  // These three are the background upload's while it runs.
  absl::Time next_due_ = absl::InfinitePast();
  std::string note_;
  // Since when the scheduler has had no room.
  absl::Time refused_since_ = absl::InfiniteFuture();
  std::future<void> background_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_CHECKPOINT_UPLOADER_H_
