#include "scheduler/web/frames.h"

#include "common/base/status.h"
#include "common/base/units.h"

namespace muster::scheduler {
namespace {

constexpr size_t kFrameHeadBytes = 5;
constexpr size_t kLargestMessageBytes = 4 * kMiB;

}  // namespace

void AppendFrame(char kind, std::string_view payload, std::string& out) {
  out += kind;
  for (const int shift : {24, 16, 8, 0})
    out += static_cast<char>(payload.size() >> shift);
  out += payload;
}

absl::Status FrameReader::Add(
    std::string_view bytes,
    absl::FunctionRef<absl::Status(std::string_view message)> take) {
  std::string_view rest = pending_.append(bytes);
  while (rest.size() >= kFrameHeadBytes) {
    size_t length = 0;
    for (const char byte : rest.substr(1, 4))
      length = (length << 8) | static_cast<uint8_t>(byte);
    if (rest.front() != kMessageFrame || length > kLargestMessageBytes)
      return absl::InvalidArgumentError(
          "the body is not binary gRPC-Web with plain messages of up to 4 MiB");
    if (rest.size() < kFrameHeadBytes + length) break;
    RETURN_IF_ERROR(take(rest.substr(kFrameHeadBytes, length)));
    rest.remove_prefix(kFrameHeadBytes + length);
  }
  pending_.erase(0, pending_.size() - rest.size());
  return absl::OkStatus();
}

absl::Status FrameReader::End() const {
  return pending_.empty()
             ? absl::OkStatus()
             : absl::InvalidArgumentError("the body ends within a message");
}

}  // namespace muster::scheduler
