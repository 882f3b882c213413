#include "scheduler/api/part_sender.h"

#include <string>

#include "common/files/blob_sender.h"

namespace muster::scheduler {

absl::Status PartSender::Add(const v1::FileEntry& entry, const Path& content) {
  v1::FilePart part;
  *part.mutable_entry() = entry;
  if (entry.kind() != v1::FILE_KIND_REGULAR) return AddPart(std::move(part));
  return ForEachChunk(content, [&](std::string chunk, bool /*last*/) {
    part.set_data(std::move(chunk));
    return AddPart(std::exchange(part, {}));
  });
}

absl::Status PartSender::Flush() {
  bytes_ = 0;
  return send_(std::exchange(parts_, {}));
}

absl::Status PartSender::AddPart(v1::FilePart part) {
  bytes_ += part.ByteSizeLong();
  parts_.Add(std::move(part));
  return bytes_ < kChunkBytes ? absl::OkStatus() : Flush();
}

}  // namespace muster::scheduler
