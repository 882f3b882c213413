#ifndef MUSTER_SCHEDULER_AUTH_TOKENS_H_
#define MUSTER_SCHEDULER_AUTH_TOKENS_H_

#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "scheduler/auth/access_store.h"
#include "scheduler/auth/caller.h"
#include "scheduler/auth/sessions.h"
#include "scheduler/auth/throttle.h"

namespace muster::scheduler {

inline constexpr char kAdminTokenFile[] = "admin.token";
inline constexpr char kAgentTokenFile[] = "agent.token";

// Tells whom a token stands for. A team's tokens are in the access store. A
// one-person cluster has two, in files: admin.token for its user, and
// agent.token for its nodes. A browser acts for the token that signed it in.
// Safe for any number of threads.
class Tokens {
 public:
  // For one person, it reads the files in `directory`, and makes those that are
  // missing.
  static absl::StatusOr<Tokens> Load(const Path& directory,
                                     const AccessStore& access_store,
                                     const Sessions& sessions,
                                     Throttle& throttle);

  // `authorization` is the header's value. UNAUTHENTICATED for a token that is
  // unknown, revoked or has expired.
  absl::StatusOr<Caller> Identify(std::string_view authorization) const;

  // Whether the caller may make a call of `method` now.
  absl::Status Authorize(std::string_view authorization,
                         std::string_view method) const;
  // A team's scheduler makes it anew at each start. It can read a backup, as
  // could whoever reads the state directory. Empty for one person.
  const std::string& backup_token() const { return backup_token_; }

  // See Throttle.
  absl::Status CheckOpenCalls(const Caller& caller) const;

  // RESOURCE_EXHAUSTED if too many calls without a valid token come from there.
  absl::Status AdmitUnauthenticated(const std::string& address) const;

 private:
  Tokens(const AccessStore& access_store, const Sessions& sessions,
         Throttle& throttle)
      : access_store_(&access_store),
        sessions_(&sessions),
        throttle_(&throttle) {}

  absl::StatusOr<Caller> IdentifyDigest(const std::string& digest) const;

  const AccessStore* access_store_;
  const Sessions* sessions_;
  Throttle* throttle_;
  // By the token's digest, so that the time of a look-up tells nothing.
  std::map<std::string, Caller> personal_;
  std::string backup_token_;
  std::string backup_digest_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AUTH_TOKENS_H_
