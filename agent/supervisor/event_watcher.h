#ifndef MUSTER_AGENT_SUPERVISOR_EVENT_WATCHER_H_
#define MUSTER_AGENT_SUPERVISOR_EVENT_WATCHER_H_

#include <sys/inotify.h>

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>

#include "agent/supervisor/task_directory.h"
#include "common/base/file.h"

namespace muster::agent {

// Follows a task's events file for the lines that commit a checkpoint, and its
// checkpoint directory for writes that came after such a line. Timestamps are
// too coarse to tell which came first; the order of inotify's events is not.
class EventWatcher {
 public:
  // Call it before the job starts.
  explicit EventWatcher(const TaskDirectory& directory);

  // Readable when there is news. It is -1 if the account has no inotify
  // instance left; then the caller must look now and then.
  int fd() const { return inotify_.get(); }

  struct Commit {
    std::string name;
    int64_t line_end = 0;  // In the events file.
  };
  struct News {
    bool appended = false;
    std::deque<Commit> commits;  // The last few, the newest first.
    // Why a line that speaks of a checkpoint could not be read, the first time.
    std::string complaint;
  };
  // Once the job has `exited`, a last line needs no newline.
  News Look(bool exited);

  // Whether this path of the checkpoint directory was changed after that line
  // was appended. Ask before the next Look.
  bool ChangedSince(const Commit& commit, const Path& name);

  // Whether asking that has swallowed news, which `fd` then does not show.
  bool HasUnreadEvents() const;

 private:
  void Watch(const Path& folder);
  void Drain();
  void Note(const inotify_event& event);
  void Scan(std::string_view bytes, News& news);
  void TakeLine(std::string_view line, int64_t line_end, News& news);
  // The number of the append that wrote the line. In doubt, an earlier one.
  int64_t AppendOf(const Commit& commit);

  const Path events_;
  const Path checkpoints_;
  UniqueFd inotify_;
  int events_watch_ = -1;
  // These paths are relative to the checkpoint directory.
  std::map<int, Path> folders_by_watch_;
  // How many appends had come before each path's last change.
  std::map<Path, int64_t> changes_;
  int64_t appends_ = 0;
  int64_t appends_read_ = 0;
  int64_t first_append_of_look_ = 0;
  int64_t bytes_read_ = 0;
  std::string unfinished_line_;
  bool has_complained_ = false;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_EVENT_WATCHER_H_
