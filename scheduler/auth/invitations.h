#ifndef MUSTER_SCHEDULER_AUTH_INVITATIONS_H_
#define MUSTER_SCHEDULER_AUTH_INVITATIONS_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/file.h"
#include "scheduler/auth/access_store.h"

namespace muster::scheduler {

inline constexpr absl::Duration kUserInvitationLife = absl::Hours(7 * 24);
inline constexpr absl::Duration kNodeInvitationLife = absl::Hours(24);

// How other machines find the scheduler, and know it.
struct PublicAddress {
  // Of its certificate, if it has one.
  std::optional<absl::Time> ExpireTime() const;

  // In PEM form. A public authority is not in the chain, and gives none.
  std::string OwnAuthority() const;

  std::string address;     // Or several, as ParseAddresses takes them.
  Path certificate_chain;  // Empty without TLS.
};

// Its secret is the word that `muster login` or `muster join` takes.
absl::StatusOr<IssuedToken> Invite(AccessStore& access_store,
                                   const PublicAddress& public_address,
                                   Credential::Kind kind,
                                   const std::string& holder,
                                   absl::Time expire_time);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AUTH_INVITATIONS_H_
