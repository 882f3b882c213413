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
std::vector<Certificate> ChainOf(const PublicAddress& public_address) {
  return ParseCertificates(
      ReadFile(public_address.certificate_chain, kMiB).value_or(""));
}

}  // namespace

std::optional<absl::Time> PublicAddress::ExpireTime() const {
  const std::vector<Certificate> chain = ChainOf(*this);
  if (chain.empty()) return std::nullopt;
  return ExpiryOf(chain.front());
}

std::string PublicAddress::OwnAuthority() const {
  const std::vector<Certificate> chain = ChainOf(*this);
  return !chain.empty() && IsSelfSigned(chain.back()) ? ToPem(chain.back())
                                                      : "";
}

absl::StatusOr<IssuedToken> Invite(AccessStore& access_store,
                                   const PublicAddress& public_address,
                                   Credential::Kind kind,
                                   const std::string& holder,
                                   absl::Time expire_time) {
  Credential wanted;
  wanted.set_kind(kind);
  wanted.set_holder(holder);
  wanted.set_expire_time(absl::ToUnixSeconds(expire_time));
  ASSIGN_OR_RETURN(IssuedToken issued, access_store.Issue(wanted, absl::Now()));
  for (const Certificate& authority :
       ParseCertificates(public_address.OwnAuthority()))
    absl::StrAppend(&issued.secret, ".", PinOf(authority));
  return issued;
}

}  // namespace muster::scheduler
