#include "scheduler/auth/invitations.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/tls/certificate.h"

namespace muster::scheduler {
namespace {

// Read each time, since it is renewed.
std::vector<Certificate> ChainOf(const Front& front) {
  return ParseCertificates(
      ReadFile(front.certificate_chain, kMiB).value_or(""));
}

}  // namespace

std::optional<absl::Time> Front::ExpireTime() const {
  const std::vector<Certificate> chain = ChainOf(*this);
  if (chain.empty()) return std::nullopt;
  return ExpiryOf(chain.front());
}

absl::StatusOr<IssuedToken> Invite(Roster& roster, const Front& front,
                                   Credential::Kind kind,
                                   const std::string& holder,
                                   absl::Time expire_time) {
  Credential wanted;
  wanted.set_kind(kind);
  wanted.set_holder(holder);
  wanted.set_expire_time(absl::ToUnixSeconds(expire_time));
  ASSIGN_OR_RETURN(IssuedToken issued, roster.Issue(wanted, absl::Now()));
  // A public authority is not in the chain, and needs no pin.
  if (const std::vector<Certificate> chain = ChainOf(front);
      !chain.empty() && IsSelfSigned(chain.back()))
    absl::StrAppend(&issued.secret, ".", PinOf(chain.back()));
  return issued;
}

}  // namespace muster::scheduler
