#ifndef MUSTER_COMMON_BASE_LINE_DIFF_H_
#define MUSTER_COMMON_BASE_LINE_DIFF_H_

#include <optional>
#include <string>
#include <string_view>

namespace muster {

// The hunks of a unified diff, with three lines of context. Unset if more than
// a thousand lines differ.
std::optional<std::string> UnifiedDiff(std::string_view a, std::string_view b);

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_LINE_DIFF_H_
