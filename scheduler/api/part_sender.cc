#include "scheduler/api/part_sender.h"

#include <cstdint>
#include <ranges>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/files/chunks.h"
#include "common/files/manifest.h"
#include "common/files/pieces.h"
#include "common/s3/signed_url.h"

namespace muster::scheduler {

absl::Status PartSender::AddFile(const v1::FileEntry& entry,
                                 const Path& content) {
  v1::FilePart part;
  *part.mutable_entry() = entry;
  if (content.empty()) return AddPart(part, "");
  return ForEachPiece(content, [&](const std::string& piece, bool /*last*/) {
    return AddPart(part, piece);
  });
}

absl::Status PartSender::AddStored(const v1::FileEntry& entry,
                                   const PackStore& blobs) {
  v1::FilePart part;
  *part.mutable_entry() = entry;
  if (entry.kind() != v1::FILE_KIND_REGULAR) return AddPart(part, "");
  // A small file would cost a request, which the scheduler saves for its pack.
  if (takes_urls_ && blobs.signer() != nullptr &&
      entry.size_bytes() >= kUnpackedBytes)
    return NameLostFile(AddUrls(part, blobs), entry);
  return NameLostFile(blobs.Read(entry.digest(),
                                 [&](const std::string& piece, bool /*last*/) {
                                   return AddPart(part, piece);
                                 }),
                      entry);
}

absl::Status PartSender::AddBytes(const v1::FileEntry& entry,
                                  std::string_view bytes) {
  v1::FilePart part;
  *part.mutable_entry() = entry;
  return AddPart(part, bytes);
}

absl::Status PartSender::AddUrls(v1::FilePart& part, const PackStore& blobs) {
  std::vector<std::string> digests;
  blobs.ForEachPart(part.entry().digest(), [&](const std::string& digest) {
    digests.push_back(digest);
  });
  for (const std::string& digest :
       digests | std::views::drop(digests.size() > 1 ? 1 : 0)) {
    ASSIGN_OR_RETURN(const std::vector<SignedUrl> urls,
                     blobs.SignSome({&digest, 1}));
    for (const SignedUrl& url : urls) {
      url.Fill(*part.mutable_url());
      RETURN_IF_ERROR(AddPart(part, ""));
    }
  }
  return part.has_entry() ? AddPart(part, "") : absl::OkStatus();
}

absl::Status PartSender::Flush() {
  bytes_ = 0;
  return send_(std::exchange(parts_, {}));
}

absl::Status PartSender::AddPart(v1::FilePart& part, std::string_view data) {
  // So that a message has 32 URLs at most, which its reader fetches side by
  // side.
  constexpr int64_t kWeightOfUrl = kPieceBytes / 32;
  do {
    part.set_data(data.substr(0, kPieceBytes));
    data.remove_prefix(part.data().size());
    bytes_ += part.ByteSizeLong() + (part.has_url() ? kWeightOfUrl : 0);
    parts_.Add(std::exchange(part, {}));
    if (bytes_ >= kPieceBytes) RETURN_IF_ERROR(Flush());
  } while (!data.empty());
  return absl::OkStatus();
}

}  // namespace muster::scheduler
