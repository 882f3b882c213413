#include "cli/render/curve.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/render/console.h"

namespace muster::cli {
namespace {

constexpr int kRows = 8;
constexpr int kDotsAcross = 2;
constexpr int kDotsDown = 4;

struct Dot {
  int x = 0;
  int y = 0;  // From the top.
};

class Canvas {
 public:
  explicit Canvas(int columns) : cells_(kRows, std::vector<uint8_t>(columns)) {}

  void Join(Dot from, Dot to) {
    const int length =
        std::max({std::abs(to.x - from.x), std::abs(to.y - from.y), 1});
    for (int i = 0; i <= length; ++i) {
      const double along = static_cast<double>(i) / length;
      Set({static_cast<int>(std::lround(std::lerp(from.x, to.x, along))),
           static_cast<int>(std::lround(std::lerp(from.y, to.y, along)))});
    }
  }

  std::string Row(int row) const {
    std::string text;
    for (const uint8_t dots : cells_[row]) {
      // U+2800 plus the dots, in UTF-8.
      text += dots == 0
                  ? " "
                  : std::string({'\xe2', static_cast<char>(0xa0 | (dots >> 6)),
                                 static_cast<char>(0x80 | (dots & 0x3f))});
    }
    return text.substr(0, text.find_last_not_of(' ') + 1);
  }

 private:
  void Set(Dot dot) {
    constexpr std::array<std::array<uint8_t, kDotsAcross>, kDotsDown> kBits = {
        {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}}};
    cells_[dot.y / kDotsDown][dot.x / kDotsAcross] |=
        kBits[dot.y % kDotsDown][dot.x % kDotsAcross];
  }

  std::vector<std::vector<uint8_t>> cells_;
};

// Which of `count` places from `min` to `max`. Halving keeps the range finite.
int PlaceOf(double value, double min, double max, int count) {
  const double range = (max / 2) - (min / 2);
  return range > 0 ? static_cast<int>(std::lround(((value / 2) - (min / 2)) /
                                                  range * (count - 1)))
                   : count / 2;
}

}  // namespace

std::string RenderCurve(const v1::MetricSeries& series, int columns,
                        std::string (*format)(double)) {
  std::vector<double> finite;
  std::ranges::copy_if(series.values(), std::back_inserter(finite),
                       [](double value) { return std::isfinite(value); });
  if (finite.size() < 2) return "";
  const auto [lowest, highest] = std::ranges::minmax(finite);
  const auto [first, last] = std::ranges::minmax(series.steps());
  const std::string top = format(highest);
  const std::string bottom = format(lowest);
  const int margin =
      static_cast<int>(std::max({top.size(), bottom.size(), size_t{9}}));
  const int width = std::max(columns - margin - 2, 10);

  Canvas canvas(width);
  std::optional<Dot> before;
  std::optional<int64_t> first_gap;
  for (int i = 0; i < series.steps_size(); ++i) {
    if (!std::isfinite(series.values(i))) {
      first_gap = first_gap.value_or(series.steps(i));
      before.reset();
      continue;
    }
    const Dot dot = {
        PlaceOf(static_cast<double>(series.steps(i)),
                static_cast<double>(first), static_cast<double>(last),
                width * kDotsAcross),
        (kRows * kDotsDown) - 1 -
            PlaceOf(series.values(i), lowest, highest, kRows * kDotsDown)};
    canvas.Join(before && before->x <= dot.x ? *before : dot, dot);
    before = dot;
  }

  std::string text;
  for (int row = 0; row < kRows; ++row) {
    const std::string& label = row == 0 ? top : bottom;
    const bool labelled = row == 0 || row == kRows - 1;
    absl::StrAppendFormat(&text, "%*s %s%s\n", margin, labelled ? label : "",
                          labelled ? "┤" : "│",
                          Paint(canvas.Row(row), Colour::kCyan));
  }
  const std::string left = absl::StrCat(first);
  absl::StrAppendFormat(&text, "%*s  %s %*d\n", margin, "", left,
                        width - static_cast<int>(left.size()) - 1, last);
  if (first_gap)
    absl::StrAppendFormat(&text, "%*s  NaN or infinite first at step %d\n",
                          margin, "", *first_gap);
  return text;
}

}  // namespace muster::cli
