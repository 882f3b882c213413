#include "absl/strings/str_cat.h"
#include "cli/render/access_text.h"
#include "cli/render/console.h"
#include "cli/render/json.h"
#include "cli/verbs/verbs.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {

absl::StatusOr<int> TokensVerb(Invocation& invocation) {
  std::string label;
  std::optional<absl::Duration> life;
  bool monitor = false;
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[list] [OPTIONS]", "create [OPTIONS]", "revoke ID"},
           .summary = "Lists your tokens, or for an admin everyone's, and the "
                      "open invitations. `create` prints a new one, this once, "
                      "for a script's MUSTER_TOKEN. `revoke` ends one at once.",
           .options =
               {{"label", "TEXT", "What the new token is for.", Into(label)},
                ExpiresOption(
                    life,
                    "End it after this long, such as 30d. Default: never."),
                {"monitor", "",
                 "Make one that reads only /metrics, for Prometheus.",
                 Into(monitor)},
                JsonOption(json)},
           .examples = {
               "muster tokens create --label nightly --expires 90d"}}));
  if (arguments.operands == std::vector<std::string>{"create"}) {
    v1::CreateTokenRequest request;
    request.set_label(Printable(label));
    request.set_monitor(monitor);
    if (life) *request.mutable_life() = ToMessage(*life);
    ASSIGN_OR_RETURN(const Client client, invocation.Connect());
    ASSIGN_OR_RETURN(const v1::CreateTokenResponse made,
                     client.CreateToken(request));
    Note(absl::StrCat("Its id is ", made.token().id(),
                      ". It is not shown again."));
    return Finish(json ? RenderJson(made) : made.secret() + "\n");
  }
  if (!label.empty() || life || monitor)
    return absl::InvalidArgumentError(
        "--label, --expires and --monitor go with `muster tokens create`");
  ASSIGN_OR_RETURN(const auto order,
                   invocation.ActionAndName(arguments, {"revoke"}));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  if (order.first == "revoke") {
    ASSIGN_OR_RETURN(const v1::Token token, client.RevokeToken(order.second));
    Note(absl::StrCat("Revoked ", token.id(), ", which was ", token.holder(),
                      "'s."));
    return Finish(json ? RenderJson(token) : "");
  }
  ASSIGN_OR_RETURN(const std::vector<v1::Token> tokens, client.ListTokens());
  return Finish(json ? RenderJson(tokens) : RenderTokens(tokens));
}

}  // namespace muster::cli
