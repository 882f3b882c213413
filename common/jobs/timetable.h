#ifndef MUSTER_COMMON_JOBS_TIMETABLE_H_
#define MUSTER_COMMON_JOBS_TIMETABLE_H_

#include <bitset>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/civil_time.h"
#include "absl/time/time.h"

namespace muster {

// The times of a job with `every`: a line of cron's, or an interval.
class Timetable {
 public:
  // An empty zone is UTC. Errors name the job's field.
  static absl::StatusOr<Timetable> Parse(std::string_view every,
                                         const std::string& zone);

  // The first time from `begin` on. An interval's is `begin` itself, if that is
  // yet to come.
  absl::Time First(absl::Time begin, absl::Time now) const;
  // The first time after `now`. An interval counts from `last`. A time that the
  // clocks skip comes when they do, and one that they repeat comes once.
  absl::Time Next(absl::Time last, absl::Time now) const;

 private:
  bool HasDay(absl::CivilDay day) const;

  absl::Duration interval_;
  absl::TimeZone zone_;
  std::bitset<64> minutes_;
  std::bitset<64> hours_;
  std::bitset<64> days_;
  std::bitset<64> months_;
  std::bitset<64> weekdays_;  // From Sunday, which is 7 too.
  // As in cron, a day need only match one of its two fields if both name days.
  bool either_day_ = false;
};

// The name of this machine's time zone, or empty if it has none.
std::string LocalZoneName();

}  // namespace muster

#endif  // MUSTER_COMMON_JOBS_TIMETABLE_H_
