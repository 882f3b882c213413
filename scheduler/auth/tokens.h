// Who may call what.

#ifndef MUSTER_SCHEDULER_AUTH_TOKENS_H_
#define MUSTER_SCHEDULER_AUTH_TOKENS_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "scheduler/auth/sessions.h"

namespace muster::scheduler {

inline constexpr char kAdminTokenFile[] = "admin.token";
inline constexpr char kAgentTokenFile[] = "agent.token";

struct Caller {
  enum class Role : uint8_t { kUser, kAgent };

  Role role = Role::kUser;
  std::string name;
  std::string token_digest;
  bool is_browser = false;
};

// The cluster's two tokens: admin.token for its user, and agent.token for its
// nodes. A browser acts for the token that signed it in. Safe for any number of
// threads.
class Tokens {
 public:
  // Reads the token files in `directory`, and makes those that are missing.
  static absl::StatusOr<Tokens> Load(const Path& directory,
                                     const Sessions& sessions);

  // `authorization` is the header's value. UNAUTHENTICATED for an unknown
  // token.
  absl::StatusOr<Caller> Identify(std::string_view authorization) const;

  // Whether the caller may call `method`, such as
  // "/muster.v1.JobService/GetJob". A service without a rule is closed to all.
  absl::Status Authorize(std::string_view authorization,
                         std::string_view method) const;

 private:
  explicit Tokens(const Sessions& sessions) : sessions_(&sessions) {}

  const Sessions* sessions_;
  // By the token's digest, so that the time of a look-up tells nothing.
  std::map<std::string, Caller> callers_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AUTH_TOKENS_H_
