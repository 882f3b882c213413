#include "common/files/blob_sender.h"

#include <utility>

#include "common/base/status.h"

namespace muster {

absl::Status ForEachChunk(
    const Path& path, absl::FunctionRef<absl::Status(std::string, bool)> take) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenRegularFile(path));
  for (int64_t offset = 0;; offset += kChunkBytes) {
    ASSIGN_OR_RETURN(std::string chunk,
                     ReadAt(file.get(), offset, kChunkBytes, path));
    const bool last = std::ssize(chunk) < kChunkBytes;
    RETURN_IF_ERROR(take(std::move(chunk), last));
    if (last) return absl::OkStatus();
  }
}

absl::Status BlobSender::AddFile(std::string_view digest, const Path& path) {
  return ForEachChunk(path, [&](std::string chunk, bool last) {
    return AddChunk(digest, std::move(chunk), last);
  });
}

absl::Status BlobSender::AddBytes(std::string_view digest,
                                  std::string_view bytes) {
  for (; std::ssize(bytes) > kChunkBytes; bytes.remove_prefix(kChunkBytes)) {
    RETURN_IF_ERROR(AddChunk(digest, std::string(bytes.substr(0, kChunkBytes)),
                             /*last=*/false));
  }
  return AddChunk(digest, std::string(bytes), /*last=*/true);
}

absl::Status BlobSender::Flush() {
  bytes_ = 0;
  return chunks_.empty() ? absl::OkStatus() : send_(std::exchange(chunks_, {}));
}

absl::Status BlobSender::AddChunk(std::string_view digest, std::string data,
                                  bool last) {
  v1::BlobChunk& chunk = *chunks_.Add();
  chunk.set_digest(digest);
  chunk.set_data(std::move(data));
  chunk.set_last(last);
  bytes_ += static_cast<int64_t>(chunk.ByteSizeLong());
  return bytes_ >= kChunkBytes ? Flush() : absl::OkStatus();
}

}  // namespace muster
