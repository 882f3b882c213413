#ifndef MUSTER_CLI_TEAM_INVITATION_H_
#define MUSTER_CLI_TEAM_INVITATION_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/address.h"
#include "common/base/file.h"
#include "common/options/command_line.h"
#include "muster/v1/access_service.pb.h"

namespace muster::cli {

// The operands of `muster join` and `muster login`.
struct Invitation {
  // Finds the scheduler's authority: that of `ca_file`, or the one that the
  // invitation pins.
  static absl::StatusOr<Invitation> Open(const Arguments& arguments,
                                         const Path& ca_file);

  // Exchanges it for a token. Only a scheduler of that authority gets to see
  // it.
  absl::StatusOr<v1::AcceptInvitationResponse> Accept(
      const v1::AcceptInvitationRequest& request) const;

  std::vector<Address> addresses;
  std::string secret;
  std::string authority;  // In PEM form. Empty for the system's.
};

Option AuthorityOption(Path& ca_file);

}  // namespace muster::cli

#endif  // MUSTER_CLI_TEAM_INVITATION_H_
