#include "scheduler/api/part_sender.h"

#include <string>

#include "common/files/manifest.h"

namespace muster::scheduler {

absl::Status PartSender::AddFile(const v1::FileEntry& entry,
                                 const Path& content) {
  v1::FilePart part;
  *part.mutable_entry() = entry;
  if (content.empty()) return AddPart(part, "");
  return ForEachChunk(content, [&](std::string chunk, bool /*last*/) {
    return AddPart(part, std::move(chunk));
  });
}

absl::Status PartSender::AddStored(const v1::FileEntry& entry,
                                   const BlobStore& blobs) {
  v1::FilePart part;
  *part.mutable_entry() = entry;
  if (entry.kind() != v1::FILE_KIND_REGULAR) return AddPart(part, "");
  return NameLostFile(blobs.Read(entry.digest(),
                                 [&](std::string chunk, bool /*last*/) {
                                   return AddPart(part, std::move(chunk));
                                 }),
                      entry);
}

absl::Status PartSender::Flush() {
  bytes_ = 0;
  return send_(std::exchange(parts_, {}));
}

absl::Status PartSender::AddPart(v1::FilePart& part, std::string data) {
  part.set_data(std::move(data));
  bytes_ += part.ByteSizeLong();
  parts_.Add(std::exchange(part, {}));
  return bytes_ < kChunkBytes ? absl::OkStatus() : Flush();
}

}  // namespace muster::scheduler
