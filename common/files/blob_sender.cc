#include "common/files/blob_sender.h"

#include <utility>

#include "common/base/status.h"

namespace muster {

absl::Status BlobSender::AddFile(std::string_view digest, const Path& path,
                                 int64_t offset) {
  return ForEachChunk(
      path,
      [&](std::string chunk, bool last) {
        return AddChunk(digest, std::move(chunk), last,
                        std::exchange(offset, 0));
      },
      offset);
}

absl::Status BlobSender::AddStored(std::string_view digest,
                                   const BlobStore& store) {
  return store.Read(digest, [&](std::string chunk, bool last) {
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
                                  bool last, int64_t offset) {
  v1::BlobChunk& chunk = *chunks_.Add();
  chunk.set_offset(offset);
  chunk.set_digest(digest);
  chunk.set_data(std::move(data));
  chunk.set_last(last);
  bytes_ += static_cast<int64_t>(chunk.ByteSizeLong());
  return bytes_ >= kChunkBytes ? Flush() : absl::OkStatus();
}

}  // namespace muster
