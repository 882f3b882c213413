#ifndef MUSTER_SCHEDULER_BLOBS_PACK_WRITER_H_
#define MUSTER_SCHEDULER_BLOBS_PACK_WRITER_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "common/files/chunks.h"
#include "scheduler/blobs/pack_store.h"
#include "scheduler/core/ids.h"
#include "scheduler/store/pack_table.h"

namespace muster::scheduler {

// Gathers one thread's blobs into packs. Each full pack is stored at once, and
// the rest by Commit. What the store has already is only claimed.
class PackWriter {
 public:
  // `job` is as in BlobIndex::Claim.
  explicit PackWriter(PackStore& store, JobId job = {})
      : store_(store), job_(job) {}

  // At most a chunk, whose digest the caller has checked.
  absl::Status Add(const std::string& digest, std::string_view bytes);
  // A large blob, whose chunks have been added. NOT_FOUND if one is missing,
  // and INVALID_ARGUMENT if one has the wrong size.
  absl::Status Join(const std::string& digest, const DigestList& chunks,
                    bool is_unchecked);

  // These take any size, and return the blob.
  absl::StatusOr<HashedBlob> AddBytes(std::string_view bytes);
  absl::StatusOr<HashedBlob> AddFile(const Path& path);

  absl::Status Commit();

 private:
  bool ClaimChecked(const std::string& digest);
  absl::Status StorePack(PackRecord record, std::string_view bytes);
  absl::Status CommitSmallBlobs();

  PackStore& store_;
  const JobId job_;
  // The pack of small blobs that is being filled.
  absl::flat_hash_map<std::string, int64_t> sizes_;
  DigestList digests_;
  PackRecord record_;
  std::string bytes_;
  // Large blobs, which count only after their last chunks.
  std::map<PackId, PackRecord> joined_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_BLOBS_PACK_WRITER_H_
