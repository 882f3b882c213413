#include "cli/render/progress_bar.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "cli/render/console.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::cli {
namespace {

constexpr absl::Duration kRedrawInterval = absl::Milliseconds(100);
constexpr int64_t kBytesWorthABar = 8 * kMiB;
constexpr int64_t kLongestBar = 30;

void Redraw(std::string_view line) {
  WriteAll(STDERR_FILENO, absl::StrCat("\r", line, "\x1b[K"), "standard error")
      .IgnoreError();
}

}  // namespace

void ProgressBar::operator()(int64_t done_bytes, int64_t total_bytes) {
  const absl::Time now = SteadyNow();
  // An upload that carries on after a break has a new total.
  if (std::exchange(total_bytes_, total_bytes) != total_bytes && shown_)
    start_ = now - kRedrawInterval;
  const absl::Duration spent = now - start_;
  if (now - last_drawn_ < kRedrawInterval || done_bytes <= 0 ||
      done_bytes > total_bytes ||
      (total_bytes < kBytesWorthABar && spent < absl::Seconds(1)))
    return;
  last_drawn_ = now;
  if (isatty(STDERR_FILENO) == 0) return;
  const double rate =
      static_cast<double>(done_bytes) / absl::ToDoubleSeconds(spent);
  const std::string label = Printable(label_);
  const std::string figures = absl::StrCat(
      FormatSize(done_bytes), " of ", FormatSize(total_bytes), ", ",
      FormatSize(static_cast<int64_t>(rate)), "/s, ",
      RoundedDuration(absl::Ceil(
          absl::Seconds(static_cast<double>(total_bytes - done_bytes) / rate),
          absl::Seconds(1))),
      " left");
  // A line that wraps could not be drawn over.
  const int64_t columns = TerminalColumns(STDERR_FILENO) - 1;
  const int64_t width =
      std::clamp<int64_t>(columns - std::ssize(label) - 50, 0, kLongestBar);
  const int64_t filled = width * done_bytes / total_bytes;
  Redraw(absl::StrCat(label, " [", std::string(filled, '#'),
                      std::string(width - filled, '.'), "] ", figures)
             .substr(0, columns));
  shown_ = true;
}

void ProgressBar::Clear() {
  if (std::exchange(shown_, false)) Redraw("");
}

}  // namespace muster::cli
