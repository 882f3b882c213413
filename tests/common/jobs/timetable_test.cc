#include "common/jobs/timetable.h"

#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace muster {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

absl::Time Utc(const std::string& text) {
  absl::Time time;
  EXPECT_TRUE(absl::ParseTime("%Y-%m-%d %H:%M", text, &time, nullptr));
  return time;
}

// In UTC.
std::vector<std::string> NextThree(const char* every, const std::string& after,
                                   const std::string& zone = "") {
  const Timetable table = Timetable::Parse(every, zone).value();
  std::vector<std::string> times;
  for (absl::Time time = Utc(after); times.size() < 3;) {
    time = table.Next(time, time);
    times.push_back(
        absl::FormatTime("%Y-%m-%d %H:%M", time, absl::UTCTimeZone()));
  }
  return times;
}

TEST(Timetable, ReadsCronsListsRangesStepsAndNames) {
  EXPECT_THAT(
      NextThree("*/20 9-10 * * *", "2030-01-01 10:20"),
      ElementsAre("2030-01-01 10:40", "2030-01-02 09:00", "2030-01-02 09:20"));
  EXPECT_THAT(
      NextThree(" 0 2 * JAN,mar Sat-Sun ", "2030-01-26 03:00"),
      ElementsAre("2030-01-27 02:00", "2030-03-02 02:00", "2030-03-03 02:00"));
  EXPECT_THAT(
      NextThree("@weekly", "2030-01-01 00:00"),
      ElementsAre("2030-01-06 00:00", "2030-01-13 00:00", "2030-01-20 00:00"));
  EXPECT_THAT(
      NextThree("0 0 29 2 *", "2093-01-01 00:00"),
      ElementsAre("2096-02-29 00:00", "2104-02-29 00:00", "2108-02-29 00:00"));
}

TEST(Timetable, TakesEitherDayIfBothFieldsNameOne) {
  EXPECT_THAT(
      NextThree("0 0 13 * 5", "2030-01-05 00:00"),
      ElementsAre("2030-01-11 00:00", "2030-01-13 00:00", "2030-01-18 00:00"));
}

TEST(Timetable, FiresOnceOnEachDayWhenTheClocksChange) {
  EXPECT_THAT(
      NextThree("30 2 * * *", "2030-03-30 00:00", "Europe/Paris"),
      ElementsAre("2030-03-30 01:30", "2030-03-31 01:00", "2030-04-01 00:30"));
  EXPECT_THAT(
      NextThree("30 2 * * *", "2030-10-26 00:00", "Europe/Paris"),
      ElementsAre("2030-10-26 00:30", "2030-10-27 00:30", "2030-10-28 01:30"));
}

TEST(Timetable, PassesOverMissedTimesAndNeverGoesBack) {
  const absl::Time due = Utc("2030-01-01 02:00");
  for (const char* every : {"0 2 * * *", "1d"}) {
    const Timetable table = Timetable::Parse(every, "").value();
    EXPECT_EQ(table.Next(due, Utc("2030-01-05 12:00")),
              Utc("2030-01-06 02:00"));
    EXPECT_EQ(table.Next(due, Utc("2029-01-01 00:00")),
              Utc("2030-01-02 02:00"));
    EXPECT_EQ(table.First(due, Utc("2029-01-01 00:00")), due);
  }
}

TEST(Timetable, SaysWhatIsWrong) {
  for (const auto& [every, words] : {std::pair("0 0 31 2 *", "never"),
                                     {"60 * * * *", "minute"},
                                     {"*/0 * * * *", "minute"},
                                     {"0 0 * * 5-1", "backwards"},
                                     {"* * * * * *", "five fields"},
                                     {"0s", "from 1s"}})
    EXPECT_THAT(Timetable::Parse(every, "").status().message(),
                HasSubstr(words));
  for (const char* zone :
       {"/etc/localtime", "../UTC", "file:/etc/localtime", "Paris"})
    EXPECT_FALSE(Timetable::Parse("@daily", zone).ok()) << zone;
}

}  // namespace
}  // namespace muster
