#ifndef MUSTER_SCHEDULER_AUTH_SESSIONS_H_
#define MUSTER_SCHEDULER_AUTH_SESSIONS_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "scheduler/store/catalog.h"

namespace muster::scheduler {

inline constexpr absl::Duration kSessionLife = absl::Hours(30 * 24);

inline absl::Status SignedOut() {
  return absl::UnauthenticatedError(
      "this browser is not signed in; run `muster web`");
}

// What a browser holds. It sends its cookies to every port of a host, such as
// someone else's Jupyter, so the cookie counts only beside the key, which the
// browser keeps for the page's own origin.
struct BrowserCredential {
  static std::optional<BrowserCredential> FromToken(std::string_view token);
  // The form in which it reaches the services.
  std::string AsToken() const;

  // A ticket takes the key's place in the URL of a file, for an hour.
  std::string MakeTicket(absl::Time now) const;
  bool AcceptsTicket(std::string_view ticket, absl::Time now) const;

  std::string cookie;
  std::string key;
};

// The browsers that are signed in, and the codes that sign one in. Safe for any
// number of threads.
class Sessions {
 public:
  static absl::StatusOr<std::unique_ptr<Sessions>> Load(Catalog& catalog);

  std::string IssueCode(const std::string& token_digest, absl::Time now);
  // Returns the token's digest, once.
  absl::StatusOr<std::string> RedeemCode(std::string_view code, absl::Time now);

  absl::StatusOr<BrowserCredential> Open(const std::string& token_digest,
                                         absl::Time now);
  std::optional<Session> Find(std::string_view cookie, absl::Time now) const;
  absl::Status Close(std::string_view cookie);

 private:
  struct Code {
    std::string token_digest;
    absl::Time expire_time;
  };

  explicit Sessions(Catalog& catalog) : catalog_(catalog) {}

  absl::Status Remove(const std::string& cookie_digest);

  Catalog& catalog_;
  mutable absl::Mutex mutex_;
  // Both by digest, so that the time of a look-up tells nothing.
  std::map<std::string, Code> codes_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Session> sessions_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AUTH_SESSIONS_H_
