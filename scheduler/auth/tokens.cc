#include "scheduler/auth/tokens.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/digest.h"

namespace muster::scheduler {
namespace {

constexpr size_t kShortestToken = 16;

struct Rule {
  std::string_view method_prefix;
  bool users;
  bool agents;
};

constexpr std::array<Rule, 12> kRules = {{
    {"/muster.v1.JobService/", true, false},
    {"/muster.v1.NodeService/", true, false},
    {"/muster.v1.SharingService/", true, false},
    {"/muster.v1.ClusterService/", true, false},
    {"/muster.v1.DataService/", true, false},
    {"/muster.v1.ExperimentService/", true, false},
    {"/muster.v1.TunnelService/", true, false},
    {"/muster.v1.WebService/", true, false},
    {"/muster.v1.BlobService/", true, true},
    {"/muster.agent.v1.AgentService/", false, true},
    {"/grpc.health.", true, true},
    {"/grpc.reflection.", true, true},
}};

// With these, a browser could outlast its session.
constexpr std::array<std::string_view, 2> kClosedToBrowsers = {
    "/muster.v1.WebService/CreateSignInCode",
    "/muster.v1.ClusterService/ReadBackup"};

absl::StatusOr<std::string> LoadOrMakeToken(const Path& path) {
  if (!Exists(path))
    RETURN_IF_ERROR(
        ReplaceFile(path, RandomHex(32) + "\n", Durability::kSurvivesPowerCut));
  ASSIGN_OR_RETURN(std::string token, ReadFile(path, kKiB));
  absl::StripAsciiWhitespace(&token);
  if (token.size() < kShortestToken) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the token in ", path.native(),
        " is too short to be safe; delete the file to get a new one"));
  }
  return token;
}

}  // namespace

absl::StatusOr<Tokens> Tokens::Load(const Path& directory,
                                    const Sessions& sessions) {
  ASSIGN_OR_RETURN(const std::string admin,
                   LoadOrMakeToken(directory / kAdminTokenFile));
  ASSIGN_OR_RETURN(const std::string agent,
                   LoadOrMakeToken(directory / kAgentTokenFile));
  Tokens tokens(sessions);
  tokens.callers_[DigestOf(admin)] = {.role = Caller::Role::kUser,
                                      .name = CurrentAccount().name,
                                      .token_digest = DigestOf(admin)};
  tokens.callers_[DigestOf(agent)] = {.role = Caller::Role::kAgent,
                                      .token_digest = DigestOf(agent)};
  return tokens;
}

absl::StatusOr<Caller> Tokens::Identify(std::string_view authorization) const {
  if (!absl::ConsumePrefix(&authorization, "Bearer ") ||
      authorization.empty()) {
    return absl::UnauthenticatedError(
        "the call has no token; send the metadata `authorization: Bearer "
        "TOKEN`");
  }
  if (const auto browser = BrowserCredential::FromToken(authorization)) {
    const std::optional<Session> session =
        sessions_->Find(browser->cookie, absl::Now());
    if (!session || DigestOf(session->key) != DigestOf(browser->key) ||
        !callers_.contains(session->token_digest))
      return SignedOut();
    Caller caller = callers_.at(session->token_digest);
    caller.is_browser = true;
    return caller;
  }
  const auto caller = callers_.find(DigestOf(authorization));
  if (caller == callers_.end()) {
    return absl::UnauthenticatedError(
        "the token is not one of this cluster's; they are in the scheduler's "
        "state directory");
  }
  return caller->second;
}

absl::Status Tokens::Authorize(std::string_view authorization,
                               std::string_view method) const {
  ASSIGN_OR_RETURN(const Caller caller, Identify(authorization));
  if (caller.is_browser && std::ranges::count(kClosedToBrowsers, method) > 0)
    return absl::PermissionDeniedError(
        "a browser may not make this call; use the CLI");
  const bool is_user = caller.role == Caller::Role::kUser;
  for (const Rule& rule : kRules) {
    if (!method.starts_with(rule.method_prefix)) continue;
    if (is_user ? rule.users : rule.agents) return absl::OkStatus();
    return absl::PermissionDeniedError(
        is_user ? "this is a user's token, and an agent needs agent.token"
                : "this is the agents' token, and a user needs admin.token");
  }
  return absl::UnimplementedError("the scheduler has no such service");
}

}  // namespace muster::scheduler
