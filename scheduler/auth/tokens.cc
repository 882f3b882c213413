#include "scheduler/auth/tokens.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/account.h"
#include "common/base/clock.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/digest.h"
#include "scheduler/auth/rules.h"

namespace muster::scheduler {
namespace {

constexpr size_t kShortestToken = 16;

Caller::Role RoleOf(Credential::Kind kind) {
  switch (kind) {
    case Credential::KIND_USER:
      return Caller::Role::kUser;
    case Credential::KIND_NODE:
      return Caller::Role::kNode;
    case Credential::KIND_MONITOR:
      return Caller::Role::kMonitor;
    default:
      return Caller::Role::kInvited;
  }
}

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
                                    const AccessStore& access_store,
                                    const Sessions& sessions,
                                    Throttle& throttle) {
  Tokens tokens(access_store, sessions, throttle);
  if (access_store.IsTeam()) {
    tokens.backup_token_ = RandomHex(24);
    tokens.backup_digest_ = DigestOf(tokens.backup_token_);
    return tokens;
  }
  ASSIGN_OR_RETURN(const std::string admin,
                   LoadOrMakeToken(directory / kAdminTokenFile));
  ASSIGN_OR_RETURN(const std::string agent,
                   LoadOrMakeToken(directory / kAgentTokenFile));
  tokens.personal_[DigestOf(admin)] = {.role = Caller::Role::kUser,
                                       .name = CurrentAccount().name,
                                       .token_digest = DigestOf(admin),
                                       .is_admin = true};
  tokens.personal_[DigestOf(agent)] = {.role = Caller::Role::kNode,
                                       .token_digest = DigestOf(agent)};
  return tokens;
}

absl::StatusOr<Caller> Tokens::IdentifyDigest(const std::string& digest) const {
  if (!personal_.empty()) {
    if (personal_.contains(digest)) return personal_.at(digest);
    return absl::UnauthenticatedError(
        "the token is not one of this cluster's; they are in the scheduler's "
        "state directory");
  }
  if (digest == backup_digest_)
    return Caller{.role = Caller::Role::kBackup,
                  .name = "unix:head",
                  .token_digest = digest,
                  .is_of_team = true};
  const std::optional<Credential> credential =
      access_store_->FindCredential(digest);
  if (!credential || HasExpired(*credential, absl::Now()))
    return absl::UnauthenticatedError(absl::StrCat(
        "the token or invitation ",
        credential ? "has expired"
                   : "was revoked or used up, or is not this cluster's",
        "; an admin can make a new one with `muster users invite` or `muster "
        "nodes invite`"));
  Caller caller = {.role = RoleOf(credential->kind()),
                   .name = credential->holder(),
                   .token_digest = digest,
                   .is_of_team = true};
  if (credential->has_expire_time())
    caller.expire_time = absl::FromUnixSeconds(credential->expire_time());
  if (caller.role == Caller::Role::kNode) return caller;
  const std::optional<TeamUser> user = access_store_->FindUser(caller.name);
  if (!user) return absl::UnauthenticatedError("the user has been removed");
  if (!user->admin() &&
      (credential->kind() == Credential::KIND_MONITOR ||
       credential->kind() == Credential::KIND_NODE_INVITATION))
    return absl::UnauthenticatedError(
        "whoever made it is no longer an admin; ask one for another");
  if (caller.role != Caller::Role::kUser) return caller;
  caller.is_admin = user->admin();
  caller.account = user->account();
  caller.queues = {user->queues().begin(), user->queues().end()};
  return caller;
}

absl::StatusOr<Caller> Tokens::Identify(std::string_view authorization) const {
  if (!absl::ConsumePrefix(&authorization, "Bearer ") ||
      authorization.empty()) {
    return absl::UnauthenticatedError(
        "the call has no token; send the metadata `authorization: Bearer "
        "TOKEN`");
  }
  const auto browser = BrowserCredential::FromToken(authorization);
  if (!browser) return IdentifyDigest(DigestOf(authorization));
  const std::optional<Session> session =
      sessions_->Find(browser->cookie, absl::Now());
  if (!session || DigestOf(session->key) != DigestOf(browser->key))
    return SignedOut();
  absl::StatusOr<Caller> caller = IdentifyDigest(session->token_digest);
  if (!caller.ok()) return SignedOut();
  caller->is_browser = true;
  return caller;
}

absl::Status Tokens::Authorize(std::string_view authorization,
                               std::string_view method) const {
  const absl::StatusOr<Caller> caller = Identify(authorization);
  if (!caller.ok()) {
    RETURN_IF_ERROR(AdmitUnauthenticated(""));
    return caller.status();
  }
  if (caller->IsThrottled())
    RETURN_IF_ERROR(throttle_->Admit(caller->name, SteadyNow()));
  return CheckRule(*caller, method);
}

absl::Status Tokens::AdmitUnauthenticated(const std::string& address) const {
  return throttle_->AdmitUnauthenticated(address, SteadyNow());
}

absl::Status Tokens::CheckOpenCalls(const Caller& caller) const {
  return caller.IsThrottled() ? throttle_->CheckOpenCalls(caller.name)
                              : absl::OkStatus();
}

}  // namespace muster::scheduler
