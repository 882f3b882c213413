// Reads and writes the quantities that people type: 2h30m, 16G, 0.5.

#ifndef MUSTER_COMMON_BASE_UNITS_H_
#define MUSTER_COMMON_BASE_UNITS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace muster {

inline constexpr int64_t kKiB = 1024;
inline constexpr int64_t kMiB = 1024 * kKiB;
inline constexpr int64_t kGiB = 1024 * kMiB;

// "90s", "15m", "2h30m", "1d", in any letter case. Only 0 needs no unit.
absl::StatusOr<absl::Duration> ParseDuration(std::string_view text);

// "512M", "16G", "16GiB", "1.5gb", in any letter case, all in powers of 1024.
// Only 0 needs no unit.
absl::StatusOr<int64_t> ParseSize(std::string_view text);

absl::StatusOr<int64_t> ParseInteger(std::string_view text, int64_t min,
                                     int64_t max);

// A finite number that is not negative.
absl::StatusOr<double> ParseAmount(std::string_view text);

// Rounded for reading: "340ms", "12s", "2h30m".
std::string RoundedDuration(absl::Duration duration);

// Exact, and as one would type them: "2h30m", "16G".
std::string TypedDuration(absl::Duration duration);
std::string TypedSize(int64_t bytes);

// The shortest text that reads back as the number; "NaN", "Infinity" and
// "-Infinity" too.
std::string ExactNumber(double number);

// Rounded for reading: "512 MiB", "1.5 GiB".
std::string FormatSize(int64_t bytes);

// "1 CPU", "0.5 CPUs".
std::string FormatCpus(int64_t millicpus);
// "1 GPU", "0.25 GPUs".
std::string FormatGpus(int64_t milligpus);

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_UNITS_H_
