#ifndef MUSTER_SCHEDULER_AUTH_ACCESS_STORE_H_
#define MUSTER_SCHEDULER_AUTH_ACCESS_STORE_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "muster/store/v1/access.pb.h"
#include "scheduler/store/catalog.h"

namespace muster::scheduler {

using Credential = store::v1::Credential;
using TeamUser = store::v1::TeamUser;

struct IssuedToken {
  std::string secret;  // Only its digest is kept.
  Credential credential;
};

// A cluster's users, their tokens and their secrets. A change is on the disk
// before it counts. Safe for any number of threads, and no reader waits for the
// disk.
class AccessStore {
 public:
  static absl::StatusOr<std::unique_ptr<AccessStore>> Load(Catalog& catalog);

  // Whether it has users. Otherwise it is one person's.
  bool IsTeam() const;

  std::optional<TeamUser> FindUser(const std::string& name) const;
  std::map<std::string, TeamUser, std::less<>> Users() const;
  absl::Status AddUser(const TeamUser& user);
  // These two leave the cluster an admin.
  absl::Status ChangeUser(const std::string& name,
                          absl::FunctionRef<absl::Status(TeamUser&)> change);
  absl::Status RemoveUser(const std::string& name);

  // Also one that has expired.
  std::optional<Credential> FindCredential(const std::string& digest) const;
  std::vector<Credential> Credentials() const;
  // `wanted` has its kind, holder, label and any expiry. It takes the place of
  // the invitation with the digest `spent`, which only one caller can spend.
  absl::StatusOr<IssuedToken> Issue(Credential wanted, absl::Time now,
                                    const std::string& spent = "");
  // Returns those that matched.
  absl::StatusOr<std::vector<Credential>> Revoke(
      absl::FunctionRef<bool(const Credential&)> matches);

  std::optional<std::string> FindSecret(const std::string& owner,
                                        const std::string& name) const;
  std::vector<std::string> SecretNames(const std::string& owner) const;
  // No value removes it.
  absl::Status SetSecret(const std::string& owner, const std::string& name,
                         const std::optional<std::string>& value);

 private:
  explicit AccessStore(Catalog& catalog) : catalog_(catalog) {}

  absl::Status Commit(const std::vector<AccessRecord>& records);
  absl::Status Apply(const std::vector<AccessRecord>& records);
  absl::Status CheckAnotherAdmin(const std::string& name) const;

  Catalog& catalog_;
  // From the look that a change rests on until its commit.
  absl::Mutex changing_;
  mutable absl::Mutex mutex_ ABSL_ACQUIRED_AFTER(changing_);
  std::map<std::string, TeamUser, std::less<>> users_ ABSL_GUARDED_BY(mutex_);
  // By digest, so that the time of a look-up tells nothing.
  std::map<std::string, Credential, std::less<>> credentials_
      ABSL_GUARDED_BY(mutex_);
  // By the owner, a newline and the name.
  std::map<std::string, store::v1::Secret, std::less<>> secrets_
      ABSL_GUARDED_BY(mutex_);
};

inline bool HasExpired(const Credential& credential, absl::Time now) {
  return credential.has_expire_time() &&
         absl::FromUnixSeconds(credential.expire_time()) <= now;
}

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AUTH_ACCESS_STORE_H_
