#include "scheduler/server/team.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/account.h"
#include "common/base/address.h"
#include "common/base/file.h"
#include "common/base/job_bounds.h"
#include "common/base/process.h"
#include "common/base/scheduler_files.h"
#include "common/base/status.h"
#include "scheduler/api/users.h"
#include "scheduler/auth/audit_log.h"
#include "scheduler/auth/authority.h"
#include "scheduler/auth/tokens.h"

namespace muster::scheduler {
namespace {

constexpr absl::Duration kRenewalLookInterval = absl::Seconds(5);

[[noreturn]] void KeepRenewing(const Authority& authority,
                               const std::vector<std::string>& hosts) {
  while (true) {
    absl::SleepFor(kRenewalLookInterval);
    const absl::Status renewed = authority.Renew(hosts, absl::Now());
    LOG_IF_EVERY_N_SEC(ERROR, !renewed.ok(), 3600)
        << "The certificate was not renewed: " << renewed.message();
  }
}

std::vector<std::string> HostsOf(const Settings& settings) {
  std::vector<std::string> hosts = settings.hosts;
  if (const Address& own = settings.listen.address; hosts.empty())
    hosts = {own.IsLoopback() ? own.host : HostName()};
  for (const Address& head : settings.heads) {
    if (std::ranges::count(hosts, head.host) == 0) hosts.push_back(head.host);
  }
  return hosts;
}

// Muster's clients check any head against the first one's name, so a standby
// that came later needs none of its own.
absl::Status KeepVouchedHosts(const Authority& authority, Settings& settings) {
  for (const std::string& host : std::exchange(settings.hosts, {})) {
    if (authority.CanVouchFor(host)) {
      settings.hosts.push_back(host);
    } else if (settings.heads.empty() || host == settings.heads.front().host) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the cluster's authority is limited to the names that it was made "
          "with, and ",
          host,
          " is not one of them; leave it out of --hosts, or "
          "delete ",
          authority.CertificateFile().parent_path().native(),
          " and run `muster init` again, after which all nodes must join and "
          "all users sign in again"));
    } else {
      LOG(WARNING) << "The authority cannot vouch for " << host
                   << ", so browsers will warn of that name";
    }
  }
  return absl::OkStatus();
}

absl::Status MakeAdmin(AccessStore& access_store, const std::string& name) {
  if (access_store.FindUser(name))
    return access_store.ChangeUser(name, [](TeamUser& team_user) {
      team_user.set_admin(true);
      return absl::OkStatus();
    });
  TeamUser admin;
  admin.set_name(name);
  admin.set_account(name);
  admin.set_admin(true);
  admin.add_queues(kDefaultQueue);
  return access_store.AddUser(admin);
}

}  // namespace

absl::StatusOr<PublicAddress> SetUpPublicAddress(const StateLayout& layout,
                                                 Settings& settings) {
  ListenOptions& listen = settings.listen;
  settings.hosts = HostsOf(settings);
  const Authority authority(layout.Tls());
  if (listen.tls_certificate.empty() && listen.tls_key.empty() &&
      authority.Exists()) {
    RETURN_IF_ERROR(KeepVouchedHosts(authority, settings));
    RETURN_IF_ERROR(authority.Renew(settings.hosts, absl::Now()));
    listen.tls_certificate = listen.tls_key = authority.SchedulerFile();
    if (settings.admin_to_invite.empty())
      std::thread(KeepRenewing, authority, settings.hosts).detach();
  }
  RETURN_IF_ERROR(CheckListenOptions(listen));
  return PublicAddress{
      settings.heads.empty()
          ? Address{settings.hosts.front(), listen.address.port}.ToString()
          : FormatAddresses(settings.heads),
      listen.tls_certificate};
}

absl::Status WriteBackupAccess(const Settings& settings,
                               const PublicAddress& public_address,
                               const Tokens& tokens) {
  if (tokens.backup_token().empty()) return absl::OkStatus();
  return ReplaceFile(
      settings.state_directory / kBackupAccessFile,
      absl::StrCat(public_address.address, "\n", tokens.backup_token(), "\n",
                   public_address.OwnAuthority().empty()
                       ? ""
                       : Absolute(public_address.certificate_chain).native()),
      Durability::kSurvivesProcess);
}

absl::Status CheckCouldServe(const StateLayout& layout, ListenOptions listen) {
  if (const Authority authority(layout.Tls()); listen.tls_certificate.empty() &&
                                               listen.tls_key.empty() &&
                                               authority.Exists())
    listen.tls_certificate = listen.tls_key = authority.SchedulerFile();
  return CheckListenOptions(listen);
}

absl::StatusOr<JoinConfig> AdmitNode(AccessStore& access_store,
                                     const PublicAddress& public_address,
                                     ConnectedAgents& agents,
                                     const StateLayout& layout,
                                     const std::string& node) {
  JoinConfig join_config = {.address = public_address.address,
                            .authority = public_address.OwnAuthority()};
  if (!access_store.IsTeam()) {
    ASSIGN_OR_RETURN(join_config.token,
                     ReadFile(layout.root / kAgentTokenFile, kKiB));
    absl::StripAsciiWhitespace(&join_config.token);
    return join_config;
  }
  RETURN_IF_ERROR(RevokeNodeToken(access_store, agents, node).status());
  Credential wanted;
  wanted.set_kind(Credential::KIND_NODE);
  wanted.set_holder(node);
  ASSIGN_OR_RETURN(const IssuedToken issued,
                   access_store.Issue(std::move(wanted), absl::Now()));
  join_config.token = issued.secret;
  return join_config;
}

absl::StatusOr<std::string> InviteAdmin(const StateLayout& layout,
                                        AccessStore& access_store,
                                        Settings settings) {
  // Its jobs have no accounts, and so would run as their agents.
  if (Exists(layout.root / kAdminTokenFile))
    return absl::FailedPreconditionError(absl::StrCat(
        layout.root.native(),
        " holds a one-person cluster; a team's needs a directory of its own"));
  const absl::Time now = absl::Now();
  if (const Authority authority(layout.Tls());
      settings.listen.tls_certificate.empty() && !authority.Exists())
    RETURN_IF_ERROR(authority.Create(HostsOf(settings), now));
  ASSIGN_OR_RETURN(const PublicAddress public_address,
                   SetUpPublicAddress(layout, settings));
  const std::string& admin = settings.admin_to_invite;
  RETURN_IF_ERROR(MakeAdmin(access_store, admin));
  ASSIGN_OR_RETURN(
      const IssuedToken user,
      Invite(access_store, public_address, Credential::KIND_USER_INVITATION,
             admin, now + kUserInvitationLife));
  ASSIGN_OR_RETURN(
      const IssuedToken nodes,
      Invite(access_store, public_address, Credential::KIND_NODE_INVITATION,
             admin, now + kNodeInvitationLife));
  RETURN_IF_ERROR(
      AuditLog(layout.Audit())
          .Append({now, "unix:" + CurrentAccount().name, "InviteAdmin",
                   absl::StrCat("user: \"", admin, "\""), "OK"},
                  Durability::kSurvivesPowerCut));
  return absl::StrCat(public_address.address, "\n", user.secret, "\n",
                      nodes.secret, "\n");
}

}  // namespace muster::scheduler
