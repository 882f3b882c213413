#ifndef MUSTER_SCHEDULER_API_PART_SENDER_H_
#define MUSTER_SCHEDULER_API_PART_SENDER_H_

#include <cstddef>
#include <functional>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "common/base/file.h"
#include "muster/v1/file.pb.h"
#include "scheduler/api/stream.h"
#include "scheduler/blobs/pack_store.h"

namespace muster::scheduler {

// Cuts a folder into messages: large files into several, small ones many to
// each.
class PartSender {
 public:
  using Parts = google::protobuf::RepeatedPtrField<v1::FilePart>;

  // For any kind of message that has `parts`.
  template <typename Message>
  explicit PartSender(const Stream<Message>& stream, bool takes_urls = false)
      : takes_urls_(takes_urls), send_([&stream](Parts parts) {
          Message message;
          *message.mutable_parts() = std::move(parts);
          return stream.Send(message);
        }) {}

  absl::Status AddFile(const v1::FileEntry& entry, const Path& content);
  // DATA_LOSS, with its path, for a regular file whose blob is damaged or gone.
  absl::Status AddStored(const v1::FileEntry& entry, const PackStore& blobs);
  absl::Status AddBytes(const v1::FileEntry& entry, std::string_view bytes);
  absl::Status Flush();

 private:
  // Sends the next part of a file, and leaves `part` empty for the one after.
  absl::Status AddPart(v1::FilePart& part, std::string_view data);
  absl::Status AddUrls(v1::FilePart& part, const PackStore& blobs);

  bool takes_urls_;
  std::function<absl::Status(Parts)> send_;
  Parts parts_;
  size_t bytes_ = 0;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_PART_SENDER_H_
