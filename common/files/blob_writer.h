#ifndef MUSTER_COMMON_FILES_BLOB_WRITER_H_
#define MUSTER_COMMON_FILES_BLOB_WRITER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "common/files/blob_store.h"
#include "common/files/digest.h"

namespace muster {

// Receives one stream of blobs, and flushes them in batches. Blobs that were
// not committed vanish with the writer, but for the starts of large ones.
class BlobWriter {
 public:
  // If `resumable`, a blob of several chunks can be finished by a later writer.
  explicit BlobWriter(const BlobStore& store, bool resumable = false)
      : store_(store), resumable_(resumable) {}
  BlobWriter(const BlobWriter&) = delete;
  BlobWriter& operator=(const BlobWriter&) = delete;
  ~BlobWriter();

  // The offset from which a new writer could carry on with this blob.
  static int64_t ResumeOffset(const BlobStore& store, std::string_view digest);

  // DATA_LOSS if the chunk completes a blob that does not match its digest.
  // UNAVAILABLE if its offset no longer holds.
  absl::Status Add(const v1::BlobChunk& chunk);

  // Takes the blob from a store on the same file system, without a copy.
  // Returns whether it is there.
  bool AddLink(const std::string& digest, const BlobStore& from);

  // Lets a blob that begins with the bytes of `base` be uploaded from their end
  // on. If it does not begin so, that upload fails as after a power cut.
  static void Extend(const BlobStore& store, std::string_view base,
                     std::string_view digest);

  // Makes every whole blob so far durable and visible.
  absl::Status Commit();
  // The same, for a stream that is complete: no blob may lack its last chunk.
  absl::Status Finish();
  // Has even the start of a large blob vanish, for a disk that is full.
  void Abandon() { current_.shared = false; }

  // Commits what killed writers had received. No other writer may exist.
  absl::Status Salvage();

 private:
  struct Draft {
    std::string digest;
    std::string path;
    // Open while it is written. One that others may resume stays open, and so
    // locked, until it is committed.
    UniqueFd file;
    bool shared = false;
  };

  absl::Status Begin(const v1::BlobChunk& chunk);
  absl::Status Resume(int64_t offset);

  const BlobStore& store_;
  const bool resumable_;
  std::vector<Draft> whole_;
  int64_t batch_bytes_ = 0;
  Draft current_;
  bool resumed_ = false;
  Hasher hasher_;
};

}  // namespace muster

#endif  // MUSTER_COMMON_FILES_BLOB_WRITER_H_
