#ifndef MUSTER_SCHEDULER_SERVER_LOOSE_BLOBS_H_
#define MUSTER_SCHEDULER_SERVER_LOOSE_BLOBS_H_

#include "absl/status/status.h"
#include "scheduler/api/state_layout.h"
#include "scheduler/blobs/pack_store.h"
#include "scheduler/store/catalog.h"

namespace muster::scheduler {

// In the state directory: the loose blobs that did not match their names.
inline constexpr char kDamagedFolder[] = "damaged";

// Migrates version 1 of the store, which had a file for each blob in `blobs`
// and in `checkpoints/JOB`, and files for what are now jobs' properties. Each
// is deleted once its successor is committed, so it needs little room, and can
// be cut short.
absl::Status PackLooseBlobs(const StateLayout& layout, PackStore& blobs,
                            Catalog& catalog);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_SERVER_LOOSE_BLOBS_H_
