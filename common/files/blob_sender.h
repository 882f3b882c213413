// Cuts blobs into messages: large ones into several, small ones many to each.

#ifndef MUSTER_COMMON_FILES_BLOB_SENDER_H_
#define MUSTER_COMMON_FILES_BLOB_SENDER_H_

#include <cstdint>
#include <functional>
#include <string_view>

#include "absl/status/status.h"
#include "common/base/file.h"
#include "common/files/blob_store.h"
#include "common/files/chunks.h"
#include "muster/v1/file.pb.h"

namespace muster {

class BlobSender {
 public:
  using Chunks = google::protobuf::RepeatedPtrField<v1::BlobChunk>;

  // `send` gets one message's worth at a time.
  explicit BlobSender(std::function<absl::Status(Chunks)> send)
      : send_(std::move(send)) {}

  // `offset` is where an earlier upload broke off.
  absl::Status AddFile(std::string_view digest, const Path& path,
                       int64_t offset);
  // Fails as BlobStore::Read does.
  absl::Status AddStored(std::string_view digest, const BlobStore& store);
  absl::Status AddBytes(std::string_view digest, std::string_view bytes);
  absl::Status Flush();

 private:
  absl::Status AddChunk(std::string_view digest, std::string data, bool last,
                        int64_t offset = 0);

  std::function<absl::Status(Chunks)> send_;
  Chunks chunks_;
  int64_t bytes_ = 0;
};

}  // namespace muster

#endif  // MUSTER_COMMON_FILES_BLOB_SENDER_H_
