#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "cli/client/settings.h"
#include "cli/render/console.h"
#include "cli/team/invitation.h"
#include "cli/verbs/verbs.h"
#include "common/base/account.h"
#include "common/base/labels.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {
namespace {

std::string NameAfter(const Address& address) {
  std::string name = address.port == kDefaultPort
                         ? address.host
                         : absl::StrCat(address.host, "-", address.port);
  std::ranges::replace(name, ':', '-');
  return CheckPlainName(name).ok() && name != kLocalClusterName ? name : "team";
}

}  // namespace

absl::StatusOr<int> LoginVerb(Invocation& invocation) {
  Settings settings;
  std::optional<absl::Duration> life;
  Path ca_file;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.ParseLocal(
          {.usages = {"ADDRESS INVITATION [OPTIONS]"},
           .summary = "Signs in to a team's cluster, and makes it the current "
                      "one. An admin gets the line to use from "
                      "`muster users add`. For a second machine of yours, "
                      "`muster users invite YOUR_NAME` prints another.",
           .options =
               {{"name", "NAME",
                 "What `muster clusters` is to call it. Default: its host.",
                 Into(settings.name)},
                ExpiresOption(life,
                              "End the token after this long, such as 12h. "
                              "Default: never."),
                AuthorityOption(ca_file)},
           .examples = {
               "muster login head.example.org:7411 INVITATION --name lab"}}));
  ASSIGN_OR_RETURN(const Invitation invitation,
                   Invitation::Open(arguments, ca_file));
  if (settings.name.empty())
    settings.name = NameAfter(invitation.addresses.front());
  RETURN_IF_ERROR(At("--name", CheckPlainName(settings.name)));
  if (settings.name == kLocalClusterName)
    return absl::InvalidArgumentError(
        "--name: `local` is the cluster of `muster up`; choose another");
  // All that can fail here comes first, since the invitation works once.
  RETURN_IF_ERROR(KeepCurrentCluster(Note));
  RETURN_IF_ERROR(
      MakeDirectories(AuthorityPathOf(settings.name).parent_path()));

  v1::AcceptInvitationRequest request;
  request.set_label(
      absl::StrCat(CurrentAccount().name, "@", HostName()).substr(0, 100));
  if (life) *request.mutable_life() = ToMessage(*life);
  ASSIGN_OR_RETURN(const v1::AcceptInvitationResponse accepted,
                   invitation.Accept(request));
  settings.address = FormatAddresses(invitation.addresses);
  settings.token = accepted.secret();
  if (!invitation.authority.empty()) {
    settings.ca_file = AuthorityPathOf(settings.name);
    RETURN_IF_ERROR(ReplaceFile(settings.ca_file, invitation.authority,
                                Durability::kSurvivesPowerCut));
  }
  RETURN_IF_ERROR(SaveCluster(settings));
  RETURN_IF_ERROR(WriteSettings(settings));
  Note(absl::StrCat("Signed in to ", settings.address, " as ",
                    accepted.token().holder(),
                    ". It is the current cluster, named ", settings.name, "."));
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
