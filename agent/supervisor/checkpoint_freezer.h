#ifndef MUSTER_AGENT_SUPERVISOR_CHECKPOINT_FREEZER_H_
#define MUSTER_AGENT_SUPERVISOR_CHECKPOINT_FREEZER_H_

#include <sys/stat.h>

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "agent/supervisor/event_watcher.h"
#include "agent/supervisor/task_directory.h"

namespace muster::agent {

// Keeps a committed checkpoint as it was, whatever the job does to it next, and
// whether or not an agent runs. It takes hard links at once, so that the job
// may delete or replace the files, and copies them in the background. A copy
// whose source was written to meanwhile is discarded.
class CheckpointFreezer {
 public:
  // `seen_as` is as in Launch.
  explicit CheckpointFreezer(TaskDirectory directory, const Path& seen_as = {})
      : directory_(std::move(directory)),
        seen_(seen_as.empty() ? directory_.root() : seen_as) {}
  CheckpointFreezer(const CheckpointFreezer&) = delete;
  CheckpointFreezer& operator=(const CheckpointFreezer&) = delete;
  ~CheckpointFreezer() { Finish(); }

  // For the checkpoint that `watcher` has just seen. It overtakes any that
  // still waits to be copied. Returns false if it had to be discarded at once.
  bool Commit(const EventWatcher::Commit& commit, EventWatcher& watcher);

  // Waits for the copies.
  void Finish();

  // Notes on the first few checkpoints that were discarded, each once.
  std::vector<std::string> TakeNotes();

 private:
  struct File {
    Path name;  // Within the checkpoint directory.
    Path source;
    struct stat info = {};
  };
  struct Draft {
    int64_t sequence = 0;
    std::string name;
    timespec commit_time = {};
    Path folder;
    std::vector<File> files;  // Folders before what they hold.
  };

  absl::Status Pin(const EventWatcher::Commit& commit, EventWatcher& watcher,
                   Draft& draft) const;
  absl::Status PinTree(const Path& name, Draft& draft) const;
  void CopyDrafts();
  absl::Status Publish(const Draft& draft) const;
  void Discard(const std::string& name, const absl::Status& cause);

  const TaskDirectory directory_;
  const TaskDirectory seen_;
  int64_t last_sequence_ = 0;
  std::thread copier_;

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable changed_;
  std::optional<Draft> waiting_;
  bool finishing_ = false;
  int64_t discarded_ = 0;
  std::vector<std::string> notes_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_CHECKPOINT_FREEZER_H_
