// A database may check the structure of its pages, and not what a row holds. So
// each record ends with its CRC-32C, in hex.

#ifndef MUSTER_SCHEDULER_STORE_CHECKSUM_H_
#define MUSTER_SCHEDULER_STORE_CHECKSUM_H_

#include <algorithm>
#include <string>
#include <string_view>

#include "absl/crc/crc32c.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/message_lite.h"

namespace muster::scheduler {

inline std::string SerializeWithChecksum(
    const google::protobuf::MessageLite& message) {
  std::string bytes = message.SerializeAsString();
  return bytes += absl::StrCat(absl::ComputeCrc32c(bytes));
}

inline bool ParseWithChecksum(std::string_view bytes,
                              google::protobuf::MessageLite& message) {
  constexpr size_t kChecksumBytes = 8;
  const std::string_view body =
      bytes.substr(0, bytes.size() - std::min(bytes.size(), kChecksumBytes));
  return bytes.substr(body.size()) == absl::StrCat(absl::ComputeCrc32c(body)) &&
         message.ParseFromString(body);
}

inline absl::Status DamagedRecord() {
  return absl::DataLossError(
      "its record in the database is damaged; restore a backup with `muster "
      "restore`");
}

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_CHECKSUM_H_
