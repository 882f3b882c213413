#ifndef MUSTER_AGENT_CACHE_BLOB_STORE_H_
#define MUSTER_AGENT_CACHE_BLOB_STORE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "common/files/blob_reader.h"
#include "common/files/chunks.h"

namespace muster::agent {

// Blobs on a node's disk. Each is the file ROOT/<first two digits>/<digest>,
// which appears whole and checked, and never changes. Safe for any number of
// threads.
class BlobStore final : public BlobReader {
 public:
  // Where a chunk lies in a blob that is here.
  struct ChunkPlace {
    std::string path;
    int64_t offset = 0;
  };

  // Clears away the drafts of a writer that was killed, but for the large ones.
  // A store whose every reader checks its blobs need not survive a power cut.
  static absl::StatusOr<BlobStore> Open(Path root, Durability durability);

  const Path& root() const { return root_; }
  Durability durability() const { return durability_; }

  // For all of these, `digest` must have a digest's form.
  std::string PathOf(std::string_view digest) const;
  // Where a blob is while it arrives.
  std::string DraftOf(std::string_view digest, std::string_view writer) const;
  // Where a large one waits for the next writer.
  std::string PartOf(std::string_view digest) const {
    return DraftOf(digest, "part");
  }

  std::optional<int64_t> SizeOf(std::string_view digest) const override;
  absl::Status Read(std::string_view digest, PieceTaker take) const override;

  // So that a blob's next version can be made of this one's chunks.
  void RecordChunks(std::string_view digest, const DigestList& chunks) const;
  // By their digests. The bytes there may have been damaged since.
  absl::flat_hash_map<std::string, ChunkPlace> FindChunks(
      const absl::flat_hash_set<std::string>& digests) const;

  void ForEachBlob(
      absl::FunctionRef<void(const std::string& digest)> visit) const;
  // With their parts and the records of their chunks.
  void RemoveAllBut(
      absl::FunctionRef<bool(const std::string& digest)> is_kept) const;

 private:
  BlobStore(Path root, Durability durability)
      : root_(std::move(root)), durability_(durability) {}

  Path DraftsFolder() const { return root_ / "incoming"; }
  Path ChunksFolder() const { return root_ / "chunks"; }

  Path root_;
  Durability durability_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_CACHE_BLOB_STORE_H_
