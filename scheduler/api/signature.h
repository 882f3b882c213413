#ifndef MUSTER_SCHEDULER_API_SIGNATURE_H_
#define MUSTER_SCHEDULER_API_SIGNATURE_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "scheduler/auth/tokens.h"

namespace muster::scheduler {

// Who did something and why, in words: "drained by alice: new fans".
inline absl::StatusOr<std::string> Signed(std::string_view done,
                                          const Caller& caller,
                                          std::string_view comment) {
  constexpr size_t kMaxCommentBytes = 256;
  if (comment.size() > kMaxCommentBytes)
    return absl::InvalidArgumentError(
        absl::StrCat("comment: is longer than ", kMaxCommentBytes, " bytes"));
  return absl::StrCat(done, " by ", caller.name, comment.empty() ? "" : ": ",
                      comment);
}

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_SIGNATURE_H_
