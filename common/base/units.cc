#include "common/base/units.h"

#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"

namespace muster {
namespace {

absl::Status NotA(std::string_view text, std::string_view expected) {
  return absl::InvalidArgumentError(
      absl::StrCat("'", Printable(text.substr(0, 80)), "' is not ", expected));
}

std::string Squeezed(std::string_view text) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(text), {{" ", ""}});
}

// Takes digits and a decimal point from the front of `text`.
bool ConsumeNumber(std::string_view& text, double& number) {
  const std::string_view digits =
      text.substr(0, text.find_first_not_of("0123456789."));
  text.remove_prefix(digits.size());
  return absl::SimpleAtod(digits, &number);
}

}  // namespace

absl::StatusOr<absl::Duration> ParseDuration(std::string_view text) {
  const absl::Status error =
      NotA(text, "a duration; write it with a unit, like 90s, 15m or 2h30m");
  const std::string squeezed = Squeezed(text);
  // Abseil knows every unit but days.
  std::string_view rest = squeezed;
  double days = 0;
  if (!ConsumeNumber(rest, days)) return error;
  if (!absl::ConsumePrefix(&rest, "d")) {
    days = 0;
    rest = squeezed;
  }
  absl::Duration duration;
  if (!rest.empty() && !absl::ParseDuration(rest, &duration)) return error;
  if (duration < absl::ZeroDuration()) return error;
  duration += absl::Hours(24) * days;
  if (duration > absl::Hours(24) * 36500)
    return NotA(text, "a duration of at most 100 years");
  return duration;
}

absl::StatusOr<int64_t> ParseSize(std::string_view text) {
  const absl::Status error =
      NotA(text, "a size; write it with a unit, like 512M or 16G");
  const std::string squeezed = Squeezed(text);
  std::string_view unit = squeezed;
  double number = 0;
  if (!ConsumeNumber(unit, number)) return error;
  if (unit.empty()) return number == 0 ? absl::StatusOr<int64_t>(0) : error;
  const size_t power = std::string_view("bkmgtp").find(unit.front());
  if (power == std::string_view::npos) return error;
  unit.remove_prefix(1);
  if (!unit.empty() &&
      (power == 0 || (unit != "b" && unit != "i" && unit != "ib")))
    return error;
  const double bytes = std::ldexp(number, static_cast<int>(10 * power));
  if (bytes > 0x1p60) return NotA(text, "a size of at most 1024P");
  return std::llround(bytes);
}

absl::StatusOr<int64_t> ParseInteger(std::string_view text, int64_t min,
                                     int64_t max) {
  int64_t number = 0;
  if (absl::SimpleAtoi(text, &number) && number >= min && number <= max)
    return number;
  if (max == INT64_MAX)
    return NotA(text, absl::StrCat("a whole number of ", min, " or more"));
  return NotA(text, absl::StrCat("a whole number from ", min, " to ", max));
}

absl::StatusOr<double> ParseAmount(std::string_view text) {
  double number = 0;
  if (absl::SimpleAtod(text, &number) && std::isfinite(number) && number >= 0)
    return number;
  return NotA(text, "a number of 0 or more, like 2 or 0.5");
}

std::string RoundedDuration(absl::Duration duration) {
  if (duration < absl::Seconds(1)) {
    return absl::StrCat(
        std::max<int64_t>(0, absl::ToInt64Milliseconds(duration)), "ms");
  }
  const int64_t seconds = absl::ToInt64Seconds(duration);
  const auto pair = [](int64_t large, const char* large_unit, int64_t small,
                       const char* small_unit) {
    return small == 0 ? absl::StrCat(large, large_unit)
                      : absl::StrCat(large, large_unit, small, small_unit);
  };
  if (seconds < 60) return absl::StrCat(seconds, "s");
  if (seconds < 3600) return pair(seconds / 60, "m", seconds % 60, "s");
  if (seconds < 86400) return pair(seconds / 3600, "h", seconds / 60 % 60, "m");
  return pair(seconds / 86400, "d", seconds / 3600 % 24, "h");
}

std::string ExactNumber(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  std::array<char, 32> text = {};
  return {text.data(),
          std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

std::string FormatSize(int64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return absl::StrFormat(
      "%g %s",
      amount >= 100 ? std::round(amount) : std::round(amount * 10) / 10,
      kUnits[unit]);
}

std::string FormatCpus(int64_t millicpus) {
  return absl::StrCat(static_cast<double>(millicpus) / 1000,
                      millicpus == 1000 ? " CPU" : " CPUs");
}

std::string TypedDuration(absl::Duration duration) {
  return duration == absl::ZeroDuration() ? "0s"
                                          : absl::FormatDuration(duration);
}

std::string TypedSize(int64_t bytes) {
  std::string_view units = "BKMGT";
  for (; bytes % 1024 == 0 && units.size() > 1; bytes /= 1024)
    units.remove_prefix(1);
  return absl::StrCat(bytes, units.substr(0, 1));
}

std::string FormatGpus(int64_t milligpus) {
  return absl::StrCat(static_cast<double>(milligpus) / 1000,
                      milligpus == 1000 ? " GPU" : " GPUs");
}

}  // namespace muster
