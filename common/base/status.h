// Shorthand for passing an absl::Status up the stack.

#ifndef MUSTER_COMMON_BASE_STATUS_H_
#define MUSTER_COMMON_BASE_STATUS_H_

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define RETURN_IF_ERROR(expression)                                         \
  do {                                                                      \
    if (absl::Status muster_status_ = (expression); !muster_status_.ok()) { \
      return muster_status_;                                                \
    }                                                                       \
  } while (false)

#define ASSIGN_OR_RETURN(target, expression)                               \
  MUSTER_ASSIGN_OR_RETURN_(MUSTER_JOIN_(muster_result_, __LINE__), target, \
                           expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define MUSTER_ASSIGN_OR_RETURN_(result, target, expression) \
  auto result = (expression);                                \
  if (!result.ok()) return std::move(result).status();       \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define MUSTER_JOIN_(a, b) MUSTER_JOIN_EXPANDED_(a, b)
#define MUSTER_JOIN_EXPANDED_(a, b) a##b

namespace muster {

// Puts "`place`: " before the message of a failed status.
absl::Status At(std::string_view place, const absl::Status& status);

// Why a job is refused, as in muster.v1.ErrorDetail.
struct ErrorDetail {
  std::string reason;
  std::string field;
  std::string description;
};
inline constexpr char kInvalidValue[] = "INVALID_VALUE";
inline constexpr char kQueueLimit[] = "QUEUE_LIMIT";
inline constexpr char kUserLimit[] = "USER_LIMIT";
inline constexpr char kNoSuitableNodes[] = "NO_SUITABLE_NODES";

// Gives a failed status a detail, which At and the API pass on.
absl::Status WithDetail(absl::Status status, std::string_view reason,
                        std::string_view field = "");
// The same, and puts the field's name before the message.
absl::Status AtField(std::string_view field, const absl::Status& status,
                     std::string_view reason = kInvalidValue);
std::optional<ErrorDetail> DetailOf(const absl::Status& status);

template <typename... Parts>
absl::Status InvalidField(std::string_view field, const Parts&... parts) {
  return AtField(field, absl::InvalidArgumentError(absl::StrCat(parts...)));
}

// The status for the current errno, such as "cannot open /x: Permission
// denied".
absl::Status ErrnoError(std::string_view action, std::string_view thing);

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_STATUS_H_
