#ifndef MUSTER_SCHEDULER_SERVER_STATE_MIRROR_H_
#define MUSTER_SCHEDULER_SERVER_STATE_MIRROR_H_

#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "common/base/file.h"
#include "common/base/unique_fd.h"
#include "scheduler/api/state_layout.h"
#include "scheduler/store/catalog.h"

namespace muster::scheduler {

// For schedulers that share no folder: keeps the authority, the tokens and the
// audit log in the database too. A folder of notes says what the two last
// agreed on. Only the leader may use it.
class StateMirror {
 public:
  StateMirror(StateLayout layout, Catalog& catalog)
      : layout_(std::move(layout)),
        notes_(layout_.root / "mirrored"),
        catalog_(catalog) {}

  // What was changed or deleted here goes to the database, and all else comes
  // from there.
  absl::Status SyncKeys();
  // Takes in what other leaders have logged. Nothing may append meanwhile.
  absl::Status PullAudit();
  absl::Status PushAudit();

 private:
  absl::Status NoteMirrored(int64_t bytes);

  const StateLayout layout_;
  const Path notes_;
  Catalog& catalog_;
  // Held, so that a log that is moved away is still read to its end.
  UniqueFd audit_;
  // How far the two agree. They differ by what has been rotated away.
  int64_t database_end_ = 0;
  int64_t file_end_ = 0;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_SERVER_STATE_MIRROR_H_
