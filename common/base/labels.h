// What nodes are tagged with, and what queues and jobs choose them by.

#ifndef MUSTER_COMMON_BASE_LABELS_H_
#define MUSTER_COMMON_BASE_LABELS_H_

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace muster {

using Labels = std::map<std::string, std::string>;

inline constexpr size_t kMaxLabels = 64;

// 1 to 64 letters, digits, '-', '_' or '.', which begin with a letter or a
// digit.
absl::Status CheckPlainName(std::string_view name);
absl::Status CheckLabels(const Labels& labels);
// Takes "rack=a3".
absl::Status AddLabel(std::string_view text, Labels& labels);

// "rack=a3, switch=s1"
std::string FormatLabels(const Labels& labels);
bool HasAll(const Labels& labels, const Labels& wanted);

// Whether one of the comma-separated `names` is a whole part of `model`, in any
// letter case: "a100" is of "NVIDIA A100-SXM4", and "A10" is not.
bool NamesModel(std::string_view names, std::string_view model);

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_LABELS_H_
