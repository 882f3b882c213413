#ifndef MUSTER_TESTS_SUPPORT_EVENT_RECORDS_H_
#define MUSTER_TESTS_SUPPORT_EVENT_RECORDS_H_

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/crc/crc32c.h"

namespace muster {

// As TensorBoard frames a message in an event file.
inline std::string AsEventRecord(std::string_view message) {
  const auto bytes_of = [](auto number) {
    return std::string(reinterpret_cast<const char*>(&number), sizeof(number));
  };
  const auto with_checksum = [&](std::string_view bytes) {
    const auto sum = static_cast<uint32_t>(absl::ComputeCrc32c(bytes));
    return std::string(bytes) +
           bytes_of(uint32_t{std::rotr(sum, 15) + 0xa282ead8});
  };
  return with_checksum(bytes_of(uint64_t{message.size()})) +
         with_checksum(message);
}

}  // namespace muster

#endif  // MUSTER_TESTS_SUPPORT_EVENT_RECORDS_H_
