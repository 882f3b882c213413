#ifndef MUSTER_COMMON_BASE_ARRAY_SHAPE_H_
#define MUSTER_COMMON_BASE_ARRAY_SHAPE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace muster {

inline constexpr int kMaxArraySize = 100'000;

// Which elements an array of jobs has, and how many of them may run at once.
class ArrayShape {
 public:
  // "0-99", "1,3,10-20:2%4": rising indices and ranges, with steps and a limit.
  static absl::StatusOr<ArrayShape> Parse(std::string_view text);

  int size() const { return size_; }
  // 0 is none.
  int limit() const { return limit_; }
  // The index of the element at this place, from 0 to size() - 1.
  int IndexAt(int place) const;
  // Unset if it has no such index.
  std::optional<int> PlaceOf(int index) const;
  std::string ToString() const;

 private:
  struct Range {
    int first = 0;
    int count = 1;
    int step = 1;
  };

  static absl::StatusOr<Range> ParseRange(std::string_view text);

  std::vector<Range> ranges_;
  int size_ = 0;
  int limit_ = 0;
};

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_ARRAY_SHAPE_H_
