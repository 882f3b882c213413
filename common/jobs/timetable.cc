#include "common/jobs/timetable.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster {
namespace {

constexpr size_t kLongestTimetable = 256;
// The 29th of February can be eight years away, and on a given weekday forty.
constexpr int kDaysSearched = 41 * 366;

struct CronField {
  const char* name;
  int min;
  int max;
  std::string_view words = {};  // Of three letters each, for `min` and on.
};

constexpr std::array<CronField, 5> kCronFields = {
    {{"minute", 0, 59},
     {"hour", 0, 23},
     {"day of the month", 1, 31},
     {"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
     {"day of the week", 0, 7, "sun mon tue wed thu fri sat"}}};

constexpr std::pair<std::string_view, std::string_view> kShorthands[] = {
    {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},
    {"@midnight", "0 0 * * *"}, {"@weekly", "0 0 * * 0"},
    {"@monthly", "0 0 1 * *"},  {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"}};

absl::StatusOr<int64_t> ParseCronValue(std::string_view text,
                                       const CronField& field) {
  if (const size_t at = field.words.find(text);
      text.size() == 3 && at != std::string_view::npos && at % 4 == 0)
    return field.min + static_cast<int64_t>(at / 4);
  return ParseInteger(text, field.min, field.max);
}

absl::StatusOr<std::bitset<64>> ParseCronField(std::string_view text,
                                               const CronField& field) {
  std::bitset<64> values;
  for (const std::string_view item : absl::StrSplit(text, ',')) {
    const std::vector<std::string_view> parts =
        absl::StrSplit(item, absl::MaxSplits('/', 1));
    const std::vector<std::string_view> ends =
        absl::StrSplit(parts[0], absl::MaxSplits('-', 1));
    int64_t first = field.min;
    int64_t last = field.max;
    int64_t step = 1;
    if (parts[0] != "*") {
      ASSIGN_OR_RETURN(first, ParseCronValue(ends.front(), field));
      if (ends.size() > 1 || parts.size() == 1) {
        ASSIGN_OR_RETURN(last, ParseCronValue(ends.back(), field));
      }
    }
    if (parts.size() > 1) {
      ASSIGN_OR_RETURN(step, ParseInteger(parts[1], 1, field.max));
    }
    if (last == 0 && first > 0 && field.max == 7) last = 7;  // As in sat-sun.
    if (last < first)
      return absl::InvalidArgumentError(absl::StrCat(
          "'", Printable(item), "' runs backwards; write it as two ranges"));
    for (int64_t value = first; value <= last; value += step) values.set(value);
  }
  return values;
}

bool IsZoneName(std::string_view name) {
  // Abseil would also open any path.
  return name.size() < 64 && !name.starts_with('/') &&
         std::ranges::all_of(
             name,
             [](char c) {
               return absl::ascii_isalnum(c) || absl::StrContains("/_+-", c);
             });
}

}  // namespace

absl::StatusOr<Timetable> Timetable::Parse(std::string_view every,
                                           const std::string& zone) {
  Timetable table;
  if (!zone.empty() &&
      !(IsZoneName(zone) && absl::LoadTimeZone(zone, &table.zone_)))
    return InvalidField("time_zone", "'", Printable(zone.substr(0, 80)),
                        "' is not a zone that this machine knows; write it "
                        "like Europe/Paris or UTC, or install tzdata");
  std::string text = absl::AsciiStrToLower(
      absl::StripAsciiWhitespace(every.substr(0, kLongestTimetable)));
  if (const absl::StatusOr<absl::Duration> interval = ParseDuration(text);
      interval.ok()) {
    if (*interval < absl::Seconds(1) || *interval > absl::Hours(24 * 366))
      return InvalidField("every", "an interval must be from 1s to 366d");
    table.interval_ = *interval;
    return table;
  }
  for (const auto& [shorthand, line] : kShorthands) {
    if (text == shorthand) text = line;
  }
  const std::vector<std::string_view> words =
      absl::StrSplit(text, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (words.size() != kCronFields.size() || every.size() > kLongestTimetable)
    return InvalidField(
        "every", "'", Printable(every.substr(0, 80)),
        "' is not a schedule; give cron's five fields in quotes, as in "
        "'0 2 * * *' for 02:00 each day, or @daily, or an interval such as 6h");
  const std::array sets = {&table.minutes_, &table.hours_, &table.days_,
                           &table.months_, &table.weekdays_};
  for (size_t i = 0; i < sets.size(); ++i) {
    const absl::StatusOr<std::bitset<64>> values =
        ParseCronField(words[i], kCronFields[i]);
    RETURN_IF_ERROR(AtField(
        "every",
        At(absl::StrCat("its ", kCronFields[i].name), values.status())));
    *sets[i] = *values;
  }
  if (table.weekdays_[7]) table.weekdays_.set(0);
  table.either_day_ = !words[2].starts_with('*') && !words[4].starts_with('*');
  if (table.Next(absl::UnixEpoch(), absl::UnixEpoch()) ==
      absl::InfiniteFuture())
    return InvalidField("every", "'", Printable(every),
                        "' never comes, since those months lack that day");
  return table;
}

bool Timetable::HasDay(absl::CivilDay day) const {
  const bool by_date = days_[day.day()];
  const bool by_weekday =
      weekdays_[(static_cast<int>(absl::GetWeekday(day)) + 1) % 7];
  return months_[day.month()] &&
         (either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

absl::Time Timetable::First(absl::Time begin, absl::Time now) const {
  if (begin <= now) return Next(now, now);
  return interval_ > absl::ZeroDuration() ? begin
                                          : Next(now, begin - absl::Seconds(1));
}

absl::Time Timetable::Next(absl::Time last, absl::Time now) const {
  if (interval_ > absl::ZeroDuration())
    return last + absl::Floor(std::max(now, last) - last, interval_) +
           interval_;
  now = std::max(now, last);
  const absl::CivilDay today = absl::ToCivilDay(now, zone_);
  for (absl::CivilDay day = today; day < today + kDaysSearched; ++day) {
    for (int minute = 0; minute < 24 * 60 && HasDay(day); ++minute) {
      if (!hours_[minute / 60] || !minutes_[minute % 60]) continue;
      if (const absl::Time time =
              absl::FromCivil(absl::CivilMinute(day) + minute, zone_);
          time > now)
        return time;
    }
  }
  return absl::InfiniteFuture();
}

std::string LocalZoneName() {
  std::error_code error;
  std::string name(absl::StripPrefix(GetEnv("TZ"), ":"));
  if (name.empty() || name.starts_with('/')) {
    const std::string path = name.empty() ? "/etc/localtime" : name;
    name = std::filesystem::read_symlink(path, error);
    if (error) name = path;
  }
  constexpr std::string_view kFolder = "zoneinfo/";
  if (const size_t at = name.rfind(kFolder); at != std::string::npos)
    name.erase(0, at + kFolder.size());
  absl::TimeZone zone;
  return IsZoneName(name) && absl::LoadTimeZone(name, &zone) ? name : "";
}

}  // namespace muster
