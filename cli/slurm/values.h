// How Slurm writes times, sizes, signals, lists of hosts and file names.

#ifndef MUSTER_CLI_SLURM_VALUES_H_
#define MUSTER_CLI_SLURM_VALUES_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace muster::slurm {

// "90" is minutes, "10:00" minutes and seconds, and then "1:30:00", "2-12",
// "1-0:30" and "1-02:03:00". Zero is no limit.
absl::StatusOr<absl::Duration> ParseTimeLimit(std::string_view text);
// As squeue shows it: "10:00", "1:30:00", "1-12:00:00".
std::string ShortTime(absl::Duration time);
// As sacct does: "00:10:00".
std::string LongTime(absl::Duration time);
std::string DateAndTime(absl::Time time);

// "now+1hour", "16:00", "tomorrow", "2030-01-31T18:00".
absl::StatusOr<absl::Time> ParseMoment(std::string_view text, absl::Time now,
                                       absl::TimeZone zone);

// A bare number is mebibytes.
absl::StatusOr<int64_t> ParseMemory(std::string_view text);

// "USR1", "SIGUSR1" or "10".
absl::StatusOr<int> ParseSignal(std::string_view text);

// "gpu[01-03,7],head" stands for five names.
absl::StatusOr<std::vector<std::string>> ExpandHosts(std::string_view list);
std::string CompressHosts(std::span<const std::string> hosts);

// 2, 2, 1 is "2(x2),1".
std::string RunLengths(std::span<const int> counts);

// Puts values in for %j and its kin; a number after the % pads with zeros.
std::string FillPattern(std::string_view pattern,
                        const std::map<char, std::string>& values);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_VALUES_H_
