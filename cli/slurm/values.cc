#include "cli/slurm/values.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/slurm/flags.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::slurm {
namespace {

constexpr size_t kMaxHosts = 100'000;
constexpr char kDigits[] = "0123456789";

absl::Status ExpandHost(std::string_view pattern, const std::string& before,
                        std::vector<std::string>& hosts) {
  const size_t open = pattern.find('[');
  const size_t close = pattern.find(']');
  if (open == std::string_view::npos && close == open) {
    hosts.push_back(absl::StrCat(before, pattern));
    return hosts.size() > kMaxHosts
               ? Refusal("it names more than ", kMaxHosts, " hosts")
               : absl::OkStatus();
  }
  if (close == std::string_view::npos || close < open ||
      pattern.size() > 64 * kKiB || std::ranges::count(pattern, '[') > 8)
    return Refusal("its brackets do not pair up");
  for (const std::string_view range :
       absl::StrSplit(pattern.substr(open + 1, close - open - 1), ',')) {
    const std::pair<std::string_view, std::string_view> ends =
        absl::StrSplit(range, absl::MaxSplits('-', 1));
    ASSIGN_OR_RETURN(const int64_t first,
                     ParseInteger(ends.first, 0, INT32_MAX));
    ASSIGN_OR_RETURN(
        const int64_t last,
        ParseInteger(ends.second.empty() ? ends.first : ends.second, first,
                     INT32_MAX));
    for (int64_t number = first; number <= last; ++number) {
      RETURN_IF_ERROR(ExpandHost(
          pattern.substr(close + 1),
          absl::StrFormat("%s%s%0*d", before, pattern.substr(0, open),
                          static_cast<int>(ends.first.size()), number),
          hosts));
    }
  }
  return absl::OkStatus();
}

std::optional<absl::Duration> DelayOf(std::string_view text) {
  const size_t unit_at = std::min(text.find_first_not_of(kDigits), text.size());
  const std::string_view unit = absl::StripSuffix(text.substr(unit_at), "s");
  int count = 0;
  if (!absl::SimpleAtoi(text.substr(0, unit_at), &count)) return std::nullopt;
  for (const auto& [name, seconds] : {std::pair("second", 1),
                                      {"minute", 60},
                                      {"hour", 3600},
                                      {"day", 86'400},
                                      {"week", 604'800}}) {
    if (std::string_view(name).starts_with(unit))
      return count * absl::Seconds(seconds);
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<absl::Duration> ParseTimeLimit(std::string_view text) {
  if (absl::EqualsIgnoreCase(text, "unlimited") ||
      absl::EqualsIgnoreCase(text, "infinite") || text == "-1")
    return absl::ZeroDuration();
  const bool has_days = absl::StrContains(text, '-');
  const std::vector<std::string_view> parts =
      absl::StrSplit(text, absl::ByAnyChar("-:"));
  const std::vector<int> seconds = {86'400, 3600, 60, 1};
  size_t unit = has_days ? 0 : parts.size() == 3 ? 1 : 2;
  absl::Duration limit;
  for (const std::string_view part : parts) {
    int count = 0;
    if (unit == seconds.size() || !absl::SimpleAtoi(part, &count) ||
        (has_days && text.rfind('-') != parts[0].size()))
      return Refusal("'", Printable(text),
                     "' is no time limit; write minutes, as 90, or 1:30:00, or "
                     "2-12:00:00");
    limit += count * absl::Seconds(seconds[unit++]);
  }
  return absl::Ceil(limit, absl::Minutes(1));
}

std::string LongTime(absl::Duration time) {
  const int64_t seconds = absl::ToInt64Seconds(time);
  return absl::StrFormat(
      "%s%02d:%02d:%02d",
      seconds < 86'400 ? "" : absl::StrCat(seconds / 86'400, "-"),
      seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
}

std::string ShortTime(absl::Duration time) {
  const std::string whole = LongTime(time);
  return std::string(absl::StripPrefix(absl::StripPrefix(whole, "00:"), "0"));
}

std::string DateAndTime(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%S", time, absl::LocalTimeZone());
}

absl::StatusOr<absl::Time> ParseMoment(std::string_view text, absl::Time now,
                                       absl::TimeZone zone) {
  const std::string lower = absl::AsciiStrToLower(text);
  const absl::CivilDay today = absl::ToCivilDay(now, zone);
  if (lower == "now") return now;
  if (lower == "today" || lower == "tomorrow")
    return absl::FromCivil(today + (lower == "today" ? 0 : 1), zone);
  if (lower.starts_with("now+") || lower.starts_with("now-")) {
    if (const std::optional<absl::Duration> delay =
            DelayOf(std::string_view(lower).substr(4)))
      return lower[3] == '+' ? now + *delay : now - *delay;
  }
  if (absl::CivilSecond date;
      absl::StrContains(text, '-') && absl::ParseLenientCivilTime(text, &date))
    return absl::FromCivil(date, zone);
  const std::string_view clock = lower == "midnight" ? "00:00"
                                 : lower == "noon"   ? "12:00"
                                                     : text;
  if (absl::CivilSecond next;
      absl::StrContains(clock, ':') &&
      absl::ParseLenientCivilTime(
          absl::StrCat(absl::FormatCivilTime(today), "T", clock), &next))
    return absl::FromCivil(
        next + (absl::FromCivil(next, zone) < now ? 86'400 : 0), zone);
  return Refusal(
      "'", Printable(text),
      "' is no time; write it like now+1hour, 16:00 or 2030-01-31T18:00");
}

absl::StatusOr<int64_t> ParseMemory(std::string_view text) {
  return ParseSize(absl::StrCat(
      text, !text.empty() && absl::ascii_isdigit(text.back()) ? "M" : ""));
}

absl::StatusOr<int> ParseSignal(std::string_view text) {
  const std::string upper = absl::AsciiStrToUpper(text);
  for (int number = 1; number < NSIG; ++number) {
    const char* name = sigabbrev_np(number);
    if (upper == absl::StrCat(number) ||
        (name != nullptr && absl::StripPrefix(upper, "SIG") == name))
      return number;
  }
  return Refusal("'", Printable(text), "' is no signal; name one like USR1");
}

absl::StatusOr<std::vector<std::string>> ExpandHosts(std::string_view list) {
  std::vector<std::string> hosts;
  bool in_brackets = false;
  for (size_t start = 0, end = 0; end <= list.size(); ++end) {
    if (end < list.size() && (list[end] == '[' || list[end] == ']'))
      in_brackets = list[end] == '[';
    if (end < list.size() &&
        (in_brackets || (list[end] != ',' && !absl::ascii_isspace(list[end]))))
      continue;
    if (end > start)
      RETURN_IF_ERROR(
          At("the host list '" + Printable(list.substr(0, 80)) + "'",
             ExpandHost(list.substr(start, end - start), "", hosts)));
    start = end + 1;
  }
  return hosts;
}

std::string CompressHosts(std::span<const std::string> hosts) {
  const auto stem_of = [](const std::string& host) {
    return host.substr(0, host.find_last_not_of(kDigits) + 1);
  };
  std::vector<std::string> groups;
  while (!hosts.empty()) {
    const std::string stem = stem_of(hosts.front());
    std::vector<std::string> ranges;
    size_t count = 0;
    std::string first;
    for (int64_t last = -2, number = 0;
         count < hosts.size() && stem_of(hosts[count]) == stem;
         ++count, last = number) {
      const std::string digits = hosts[count].substr(stem.size());
      if (digits.size() > 9 || !absl::SimpleAtoi(digits, &number)) break;
      if (number == last + 1 &&
          digits ==
              absl::StrFormat("%0*d", static_cast<int>(first.size()), number)) {
        ranges.back() = absl::StrCat(first, "-", digits);
      } else {
        ranges.push_back(first = digits);
      }
    }
    groups.push_back(
        count < 2 ? hosts.front()
                  : absl::StrCat(stem, "[", absl::StrJoin(ranges, ","), "]"));
    hosts = hosts.subspan(std::max<size_t>(count, 1));
  }
  return absl::StrJoin(groups, ",");
}

std::string RunLengths(std::span<const int> counts) {
  std::vector<std::string> runs;
  for (auto start = counts.begin(); start != counts.end();) {
    const auto end = std::find_if(start, counts.end(),
                                  [&](int count) { return count != *start; });
    runs.push_back(end - start > 1
                       ? absl::StrCat(*start, "(x", end - start, ")")
                       : absl::StrCat(*start));
    start = end;
  }
  return absl::StrJoin(runs, ",");
}

std::string FillPattern(std::string_view pattern,
                        const std::map<char, std::string>& values) {
  std::string name;
  while (!pattern.empty()) {
    const size_t letter_at = pattern.find_first_not_of(kDigits, 1);
    const char letter = pattern[0] == '%' && letter_at != std::string_view::npos
                            ? pattern[letter_at]
                            : '\0';
    if (letter != '%' && !values.contains(letter)) {
      name += pattern[0];
      pattern.remove_prefix(1);
      continue;
    }
    const std::string value = letter == '%' ? "%" : values.at(letter);
    if (size_t width = 0;
        absl::SimpleAtoi(pattern.substr(1, letter_at - 1), &width) &&
        value.find_first_not_of(kDigits) == std::string::npos)
      name.append(
          std::max(std::min<size_t>(width, 10), value.size()) - value.size(),
          '0');
    name += value;
    pattern.remove_prefix(letter_at + 1);
  }
  return name;
}

}  // namespace muster::slurm
