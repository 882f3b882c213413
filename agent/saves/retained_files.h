#ifndef MUSTER_AGENT_SAVES_RETAINED_FILES_H_
#define MUSTER_AGENT_SAVES_RETAINED_FILES_H_

#include <cstdint>
#include <utility>

#include "absl/time/time.h"
#include "agent/supervisor/task_directory.h"
#include "common/files/entries.h"

namespace muster::agent {

inline constexpr absl::Duration kLifeOfUnsavedFiles = absl::Hours(7 * 24);

// What a node keeps of tasks that are over. Safe for any number of threads.
class RetainedFiles {
 public:
  explicit RetainedFiles(Path root) : root_(std::move(root)) {}

  // Keeps a stopped task's saved files for an hour, if the disk has room, so
  // that the job's next attempt here need not fetch them.
  void Keep(int64_t folder_id, const TaskDirectory& directory,
            const Entries& saved) const;
  // Moves those to the directory's SavedBlobs, unchecked.
  void Take(int64_t folder_id, const TaskDirectory& directory) const;

  // For a task whose files could not be stored: its whole directory is kept.
  Path UnsavedPathOf(const TaskDirectory& directory) const;
  void KeepUnsaved(const TaskDirectory& directory) const;

  // Deletes what has expired, now and then. It does not return.
  void DeleteExpiredForever() const;

 private:
  Path PathOf(int64_t folder_id, const TaskDirectory& directory) const;
  bool HasRoom() const;

  const Path root_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SAVES_RETAINED_FILES_H_
