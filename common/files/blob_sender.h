// Cuts blobs into messages: large ones into several, small ones many to each.

#ifndef MUSTER_COMMON_FILES_BLOB_SENDER_H_
#define MUSTER_COMMON_FILES_BLOB_SENDER_H_

#include <cstdint>
#include <functional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/file.h"
#include "common/base/units.h"
#include "muster/v1/file.pb.h"

namespace muster {

// Well below gRPC's limit of 4 MiB a message, also when two add up.
inline constexpr int64_t kChunkBytes = kMiB;

// Hands a regular file to `take` in chunks, of which there is at least one.
absl::Status ForEachChunk(
    const Path& path,
    absl::FunctionRef<absl::Status(std::string chunk, bool last)> take);

class BlobSender {
 public:
  using Chunks = google::protobuf::RepeatedPtrField<v1::BlobChunk>;

  // `send` gets one message's worth at a time.
  explicit BlobSender(std::function<absl::Status(Chunks)> send)
      : send_(std::move(send)) {}

  absl::Status AddFile(std::string_view digest, const Path& path);
  absl::Status AddBytes(std::string_view digest, std::string_view bytes);
  absl::Status Flush();

 private:
  absl::Status AddChunk(std::string_view digest, std::string data, bool last);

  std::function<absl::Status(Chunks)> send_;
  Chunks chunks_;
  int64_t bytes_ = 0;
};

}  // namespace muster

#endif  // MUSTER_COMMON_FILES_BLOB_SENDER_H_
