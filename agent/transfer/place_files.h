#ifndef MUSTER_AGENT_TRANSFER_PLACE_FILES_H_
#define MUSTER_AGENT_TRANSFER_PLACE_FILES_H_

#include "absl/status/status.h"
#include "agent/cache/blob_store.h"
#include "common/base/file.h"
#include "common/files/entries.h"

namespace muster::agent {

// Writes the entries, with their times, over what is below `root`, and uses up
// their blobs. Each lies in a folder of `root`, which itself may be closed to
// the caller.
absl::Status PlaceFiles(const BlobStore& blobs, const Entries& entries,
                        const Path& root);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TRANSFER_PLACE_FILES_H_
