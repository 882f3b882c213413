#ifndef MUSTER_SCHEDULER_API_STATE_LAYOUT_H_
#define MUSTER_SCHEDULER_API_STATE_LAYOUT_H_

#include "common/base/file.h"

namespace muster::scheduler {

// What lies where in a scheduler's state directory, or in the one that it
// shares with a standby.
struct StateLayout {
  Path Database() const { return root / "muster.db"; }
  // In its place, if the database is PostgreSQL.
  Path ClusterId() const { return root / "cluster-id"; }
  // For backups that are being sent.
  Path DatabaseCopies() const { return root / "muster.db-copies"; }
  Path Packs() const { return root / "packs"; }
  Path Logs() const { return root / "logs"; }
  Path Tls() const { return root / "tls"; }
  Path Audit() const { return root / "audit.jsonl"; }

  Path root;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_STATE_LAYOUT_H_
