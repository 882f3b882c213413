#ifndef MUSTER_AGENT_SAVES_PART_BUILDER_H_
#define MUSTER_AGENT_SAVES_PART_BUILDER_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/saves/rest_detector.h"
#include "agent/supervisor/task_directory.h"
#include "common/base/secrets.h"

namespace muster::agent {

// Files' times come from a clock that lags by up to this much.
inline constexpr absl::Duration kFileClockLag = absl::Milliseconds(10);

// A task's part of the next save. It keeps each file as it was taken until the
// scheduler has it: as a hard link, or as a copy if the job overwrites it in
// place. Call it as the task's owner.
class PartBuilder {
 public:
  // `seen_as` is the task's directory as the job sees it.
  PartBuilder(const TaskDirectory& directory, Path seen_as, Entries stored,
              std::string checkpoint, SecretFinder secrets);

  const Entries& entries() const { return current_.entries; }
  // The checkpoint that it holds as it was committed, if any.
  const std::string& checkpoint() const { return current_.checkpoint; }
  bool has_new_checkpoint() const { return has_new_checkpoint_; }
  absl::Time commit_time() const { return commit_time_; }

  // Takes the newest checkpoint that the supervisor has copied. Returns whether
  // there was one.
  absl::StatusOr<bool> TakeCheckpoint();

  // Takes all of the files, or if one has changed meanwhile, none: ABORTED. In
  // the background, that one alone is left out. Returns those that it took.
  absl::StatusOr<std::vector<RestDetector::Admitted>> Take(
      std::span<const RestDetector::Admitted> files, bool job_runs);

  // An empty folder with a checkpoint's number may be about to be filled.
  void SetFolders(std::span<const LocalFile> folders, bool with_empty_numbered);

  absl::StatusOr<LocalTree> Tree();

  // Either the scheduler has the tree now, or it cannot be sent, and what was
  // taken since the last one is dropped.
  void MarkStored();
  void RollBack();

 private:
  struct Contents {
    Entries entries;
    std::string checkpoint;
  };

  // Has `file` name what will not change.
  absl::Status Pin(LocalFile& file, bool must_copy);
  absl::Status Add(std::vector<LocalFile> files);
  bool IsInCheckpoint(std::string_view path) const;
  void DropUnusedPins();

  const TaskDirectory& directory_;
  const Path seen_as_;
  const SecretFinder secrets_;
  Contents stored_;
  Contents current_;
  std::map<std::string, LocalTree::Source> unsent_;  // By digest.
  std::map<std::string, uint64_t> inodes_;           // By path, when taken.
  std::vector<std::string> pins_;
  int64_t pins_made_ = 0;
  int64_t checkpoint_sequence_ = 0;
  bool has_new_checkpoint_ = false;
  absl::Time commit_time_ = absl::InfinitePast();
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SAVES_PART_BUILDER_H_
