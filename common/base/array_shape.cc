#include "common/base/array_shape.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace muster {
namespace {

constexpr int kMaxIndex = 1'000'000'000;

constexpr size_t kMaxRanges = 1000;

// Takes off what follows `mark`, as a number. `absent` is for a text without
// it.
absl::StatusOr<int64_t> CutNumber(std::string_view& text, char mark,
                                  const char* name, int min, int absent) {
  const size_t place = text.find(mark);
  if (place == std::string_view::npos) return absent;
  const std::string_view number =
      std::exchange(text, text.substr(0, place)).substr(place + 1);
  const absl::StatusOr<int64_t> value =
      ParseInteger(absl::StripAsciiWhitespace(number), min, kMaxIndex);
  RETURN_IF_ERROR(At(name, value.status()));
  return value;
}

absl::Status WithForm(const absl::Status& status) {
  return absl::InvalidArgumentError(
      absl::StrCat(status.message(),
                   "; an array is written like 0-99, 1,3,10-20:2 or 0-99%4"));
}

}  // namespace

absl::StatusOr<ArrayShape::Range> ArrayShape::ParseRange(
    std::string_view text) {
  if (text.starts_with('-'))
    return absl::InvalidArgumentError("an index cannot be negative");
  ASSIGN_OR_RETURN(const int64_t step, CutNumber(text, ':', "the step", 1, 1));
  ASSIGN_OR_RETURN(int64_t last, CutNumber(text, '-', "a range's end", 0, -1));
  ASSIGN_OR_RETURN(
      const int64_t first,
      ParseInteger(absl::StripAsciiWhitespace(text), 0, kMaxIndex));
  if (last < 0) last = first;
  if (last < first)
    return absl::InvalidArgumentError(
        absl::StrCat(first, "-", last, " runs backwards"));
  return Range{static_cast<int>(first),
               static_cast<int>(((last - first) / step) + 1),
               static_cast<int>(step)};
}

absl::StatusOr<ArrayShape> ArrayShape::Parse(std::string_view text) {
  ArrayShape shape;
  const absl::StatusOr<int64_t> limit =
      CutNumber(text, '%', "the limit after %", 1, 0);
  if (!limit.ok()) return WithForm(limit.status());
  shape.limit_ = static_cast<int>(*limit);
  int last = -1;
  for (const std::string_view part : absl::StrSplit(text, ',')) {
    const absl::StatusOr<Range> range = ParseRange(part);
    if (!range.ok()) return WithForm(range.status());
    if (range->first <= last)
      return absl::InvalidArgumentError(
          absl::StrCat(range->first, " comes after ", last,
                       "; list the indices in rising order, each once"));
    if (range->count > kMaxArraySize - shape.size_)
      return absl::InvalidArgumentError(
          absl::StrCat("has more than ", kMaxArraySize,
                       " elements; split it into several arrays"));
    if (shape.ranges_.size() == kMaxRanges)
      return absl::InvalidArgumentError(
          absl::StrCat("has more than ", kMaxRanges,
                       " parts between commas; write ranges, like 0-99"));
    shape.ranges_.push_back(*range);
    shape.size_ += range->count;
    last = range->first + ((range->count - 1) * range->step);
  }
  return shape;
}

int ArrayShape::IndexAt(int place) const {
  auto range = ranges_.begin();
  for (; place >= range->count; ++range) place -= range->count;
  return range->first + (place * range->step);
}

std::optional<int> ArrayShape::PlaceOf(int index) const {
  int before = 0;
  for (const Range& range : ranges_) {
    const int offset = index - range.first;
    if (offset >= 0 && offset % range.step == 0 &&
        offset / range.step < range.count)
      return before + (offset / range.step);
    before += range.count;
  }
  return std::nullopt;
}

std::string ArrayShape::ToString() const {
  std::string text =
      absl::StrJoin(ranges_, ",", [](std::string* out, const Range& range) {
        absl::StrAppend(out, range.first);
        if (range.count == 1) return;
        absl::StrAppend(out, "-",
                        range.first + ((range.count - 1) * range.step));
        if (range.step > 1) absl::StrAppend(out, ":", range.step);
      });
  if (limit_ > 0) absl::StrAppend(&text, "%", limit_);
  return text;
}

}  // namespace muster
