#include "common/base/log_times.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>

namespace muster {
namespace {

struct Record {
  int64_t offset = 0;
  int64_t second = 0;
};
constexpr int64_t kRecordBytes = sizeof(Record);
static_assert(kRecordBytes == 16 && std::endian::native == std::endian::little);

// Unset for one that was dropped, or is yet to come whole.
std::optional<Record> ReadRecord(const Path& times, int64_t index) {
  std::string bytes;
  while (std::ssize(bytes) < kRecordBytes) {
    const int64_t from = (index * kRecordBytes) + std::ssize(bytes);
    const LogPiece piece =
        ReadCappedLog(times, from, kRecordBytes - std::ssize(bytes))
            .value_or(LogPiece());
    if (piece.bytes.empty() || piece.offset != from) return std::nullopt;
    bytes += piece.bytes;
  }
  Record record;
  std::memcpy(&record, bytes.data(), kRecordBytes);
  return record;
}

}  // namespace

void LogTimesWriter::Note(int64_t offset, absl::Time now) {
  const Record record = {offset, absl::ToUnixSeconds(now)};
  if (std::exchange(last_second_, record.second) == record.second) return;
  // After a write that a full disk cut short, the next completes that record.
  records_
      .WriteAt(records_.end() / kRecordBytes * kRecordBytes,
               {reinterpret_cast<const char*>(&record), kRecordBytes})
      .IgnoreError();
}

LogSecond SecondOf(const Path& log, int64_t offset) {
  const Path times = TimesOf(log);
  const int64_t head_records = SizeOrZero(times) / kRecordBytes;
  int64_t low = 0;
  int64_t high = CappedLogEnd(times) / kRecordBytes;
  // Only beyond its head can a capped log have a gap, and then at the start.
  if (const std::optional<Record> last =
          ReadRecord(times, std::max<int64_t>(head_records - 1, 0));
      last && last->offset > offset)
    high = head_records;
  LogSecond found;
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    const std::optional<Record> record = ReadRecord(times, middle);
    if (record && record->offset > offset) {
      found.end = record->offset;
      high = middle;
    } else {
      found.time = record ? std::optional(absl::FromUnixSeconds(record->second))
                          : std::nullopt;
      low = middle + 1;
    }
  }
  return found;
}

}  // namespace muster
