#include "cli/team/invitation.h"

#include <sys/mman.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/rpc/connection.h"
#include "common/tls/certificate.h"
#include "muster/v1/access_service.grpc.pb.h"

namespace muster::cli {
namespace {

constexpr size_t kSecretDigits = 48;
constexpr size_t kPinDigits = 64;

bool IsHex(std::string_view text, size_t digits) {
  return text.size() == digits &&
         std::ranges::all_of(text, absl::ascii_isxdigit);
}

std::string_view RemedyFor(const absl::Status& failure,
                           const Invitation& invitation) {
  if (absl::StrContains(failure.message(), "ALPN"))
    return "that may be the web page's port, and the scheduler's is the one "
           "before";
  if (invitation.authority.empty())
    return "check that the invitation was copied whole; if so, and a private "
           "authority signed the scheduler's certificate, give --ca-file";
  return "the address must be one that its certificate names";
}

absl::StatusOr<std::string> FetchFromAny(const std::vector<Address>& addresses,
                                         std::string_view pin) {
  absl::Status first_failure;
  for (const Address& address : addresses) {
    absl::StatusOr<std::string> authority = FetchAuthority(address, pin);
    if (authority.ok()) return authority;
    first_failure.Update(authority.status());
  }
  return first_failure;
}

}  // namespace

absl::StatusOr<Invitation> Invitation::Open(const Arguments& arguments,
                                            const Path& ca_file) {
  if (arguments.operands.size() != 2 || arguments.command)
    return absl::InvalidArgumentError(
        "give the scheduler's address and an invitation, as `muster init`, "
        "`muster users invite` "
        "or `muster nodes invite` printed them");
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(arguments.operands[1], absl::MaxSplits('.', 1));
  // Before the address, which goes to the name server, and may be the secret.
  if (!IsHex(parts.first, kSecretDigits) ||
      (absl::StrContains(arguments.operands[1], '.') &&
       !IsHex(parts.second, kPinDigits)))
    return absl::InvalidArgumentError(
        "the second word is no whole invitation; the address comes first, and "
        "the line must be copied to its end");
  Invitation invitation = {.secret = parts.first};
  ASSIGN_OR_RETURN(invitation.addresses, ParseAddresses(arguments.operands[0]));
  if (!ca_file.empty()) {
    ASSIGN_OR_RETURN(invitation.authority, ReadFile(ca_file, 4 * kMiB));
  } else if (!parts.second.empty()) {
    ASSIGN_OR_RETURN(invitation.authority,
                     FetchFromAny(invitation.addresses, parts.second));
  }
  return invitation;
}

absl::StatusOr<v1::AcceptInvitationResponse> Invitation::Accept(
    const v1::AcceptInvitationRequest& request) const {
  // Nothing is saved before the scheduler has said yes.
  const UniqueFd file(memfd_create("authority", MFD_CLOEXEC));
  const Path path = absl::StrCat("/proc/self/fd/", file.get());
  RETURN_IF_ERROR(WriteAll(file.get(), authority, path));
  ASSIGN_OR_RETURN(const Connection connection,
                   Connection::Create(
                       {addresses, secret, authority.empty() ? Path() : path}));
  v1::AcceptInvitationResponse response;
  const absl::Status status = FromGrpc(
      v1::AccessService::Stub(connection.channel())
          .AcceptInvitation(connection.NewCall(absl::Seconds(30)).get(),
                            request, &response));
  if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status))
    return absl::UnavailableError(absl::StrCat(
        "cannot reach the scheduler at ", FormatAddresses(addresses), " (",
        status.message(), "); ", RemedyFor(status, *this)));
  RETURN_IF_ERROR(status);
  return response;
}

Option AuthorityOption(Path& ca_file) {
  return {"ca-file", "FILE",
          "The authority that signed the scheduler's certificate. Default: the "
          "one that the invitation pins, or else the system's.",
          Into(ca_file)};
}

}  // namespace muster::cli
