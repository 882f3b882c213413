// muster.v1.AccessService.

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/job_bounds.h"
#include "common/base/labels.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/jobs/job_spec.h"
#include "common/rpc/time_messages.h"
#include "muster/v1/access_service.grpc.pb.h"
#include "scheduler/api/call.h"
#include "scheduler/api/connected_agents.h"
#include "scheduler/api/paging.h"
#include "scheduler/api/services.h"
#include "scheduler/api/users.h"
#include "scheduler/auth/access_store.h"
#include "scheduler/auth/audit_log.h"
#include "scheduler/auth/caller.h"
#include "scheduler/auth/invitations.h"
#include "scheduler/core/cluster.h"
#include "scheduler/engine/engine.h"

namespace muster::scheduler {
namespace {

using grpc::ServerContext;

static_assert(static_cast<int>(Credential::KIND_NODE_INVITATION) ==
              v1::Token::KIND_NODE_INVITATION);

constexpr absl::Duration kLongestInvitation = absl::Hours(30 * 24);
constexpr int64_t kLongestSecret = 64 * kKiB;

void FillToken(const Credential& credential, v1::Token& out) {
  out.set_id(credential.id());
  out.set_kind(static_cast<v1::Token::Kind>(credential.kind()));
  out.set_holder(credential.holder());
  out.set_label(credential.label());
  out.mutable_create_time()->set_seconds(credential.create_time());
  if (credential.has_expire_time())
    out.mutable_expire_time()->set_seconds(credential.expire_time());
}

bool MayManage(const Caller& caller, const Credential& credential) {
  return caller.is_admin || (credential.kind() != Credential::KIND_NODE &&
                             credential.holder() == caller.name);
}

// Of a request's `life`, which defaults to `usual`.
template <typename Request>
absl::StatusOr<absl::Time> EndOfLife(const Request& request,
                                     absl::Duration usual,
                                     absl::Duration longest) {
  const absl::Duration life =
      request.has_life() ? FromMessage(request.life()) : usual;
  if (request.has_life() && (life < absl::Seconds(1) || life > longest))
    return absl::InvalidArgumentError("life: must be from 1s to " +
                                      TypedDuration(longest));
  return absl::Now() + life;
}

class AccessService final : public v1::AccessService::Service {
 public:
  AccessService(const Authenticator& auth, AccessStore& access_store,
                Engine& engine, const AuditLog& audit,
                const PublicAddress& public_address, ConnectedAgents& agents,
                UserBuckets& buckets)
      : auth_(auth),
        access_store_(access_store),
        engine_(engine),
        audit_(audit),
        public_address_(public_address),
        fleet_(agents),
        buckets_(buckets) {}

  grpc::Status GetCaller(ServerContext* context,
                         const v1::GetCallerRequest* /*request*/,
                         v1::GetCallerResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      v1::User& user = *response->mutable_user();
      user.set_name(caller.name);
      user.set_admin(caller.is_admin);
      user.set_account(caller.account);
      user.mutable_queues()->Assign(caller.queues.begin(), caller.queues.end());
      response->set_team(caller.is_of_team);
      return absl::OkStatus();
    });
  }

  grpc::Status AddUser(ServerContext* context,
                       const v1::AddUserRequest* request,
                       v1::AddUserResponse* response) override {
    return ForTeam(*context, [&](const Caller& /*caller*/) {
      RETURN_IF_ERROR(CheckQueuesExist(engine_, request->user()));
      TeamUser team_user = TeamUserOf(request->user());
      if (team_user.queues().empty()) team_user.add_queues(kDefaultQueue);
      RETURN_IF_ERROR(access_store_.AddUser(team_user));
      fleet_.OnAccessChanged();
      scheduler::Fill(team_user, *response->mutable_user());
      return absl::OkStatus();
    });
  }

  grpc::Status RemoveUser(ServerContext* context,
                          const v1::RemoveUserRequest* request,
                          v1::RemoveUserResponse* /*response*/) override {
    return ForTeam(*context, [&](const Caller& caller) {
      if (!request->force()) RETURN_IF_ERROR(CheckHasNoJobs(request->name()));
      RETURN_IF_ERROR(access_store_.RemoveUser(request->name()));
      fleet_.OnAccessChanged();
      return CancelJobsOf(request->name(), caller);
    });
  }

  grpc::Status CreateInvitation(
      ServerContext* context, const v1::CreateInvitationRequest* request,
      v1::CreateInvitationResponse* response) override {
    return ForTeam(*context, [&](const Caller& caller) {
      const bool is_for_nodes = request->nodes();
      if (is_for_nodes != request->user().empty())
        return absl::InvalidArgumentError("give either `user` or `nodes`");
      if (!caller.MayChange(request->user()))
        return absl::PermissionDeniedError(
            "only an admin may invite nodes or other users");
      // The token that it is exchanged for would outlast the caller's.
      if (!caller.is_admin && caller.expire_time < absl::InfiniteFuture())
        return absl::PermissionDeniedError(
            "a token that expires makes no invitation; ask an admin");
      ASSIGN_OR_RETURN(
          const absl::Time end,
          EndOfLife(*request,
                    is_for_nodes ? kNodeInvitationLife : kUserInvitationLife,
                    kLongestInvitation));
      ASSIGN_OR_RETURN(
          const IssuedToken issued,
          Invite(access_store_, public_address_,
                 is_for_nodes ? Credential::KIND_NODE_INVITATION
                              : Credential::KIND_USER_INVITATION,
                 is_for_nodes ? caller.name : request->user(), end));
      response->set_address(public_address_.address);
      response->set_invitation(issued.secret);
      FillToken(issued.credential, *response->mutable_token());
      return absl::OkStatus();
    });
  }

  grpc::Status AcceptInvitation(
      ServerContext* context, const v1::AcceptInvitationRequest* request,
      v1::AcceptInvitationResponse* response) override {
    return ForTeam(*context, [&](const Caller& caller) {
      const bool is_for_nodes =
          access_store_.FindCredential(caller.token_digest)
              .value_or(Credential())
              .kind() == Credential::KIND_NODE_INVITATION;
      if (is_for_nodes == request->node().empty())
        return absl::InvalidArgumentError(
            is_for_nodes ? "this invitation is for nodes; give it to `muster "
                           "join`"
                         : "this invitation is for a user; give it to `muster "
                           "login`");
      Credential wanted;
      wanted.set_kind(is_for_nodes ? Credential::KIND_NODE
                                   : Credential::KIND_USER);
      wanted.set_holder(is_for_nodes ? request->node() : caller.name);
      RETURN_IF_ERROR(At("a node's name", CheckPlainName(wanted.holder())));
      if (is_for_nodes && request->has_life())
        return absl::InvalidArgumentError("life: a node's token has none");
      return Issue(std::move(wanted), *request, absl::InfiniteFuture(),
                   is_for_nodes ? "" : caller.token_digest, *response);
    });
  }

  grpc::Status CreateToken(ServerContext* context,
                           const v1::CreateTokenRequest* request,
                           v1::CreateTokenResponse* response) override {
    return ForTeam(*context, [&](const Caller& caller) {
      if (request->monitor() && !caller.is_admin)
        return absl::PermissionDeniedError(
            "only an admin may make a monitor's token");
      Credential wanted;
      wanted.set_kind(request->monitor() ? Credential::KIND_MONITOR
                                         : Credential::KIND_USER);
      wanted.set_holder(caller.name);
      return Issue(std::move(wanted), *request, caller.expire_time, "",
                   *response);
    });
  }

  grpc::Status ListTokens(ServerContext* context,
                          const v1::ListTokensRequest* request,
                          v1::ListTokensResponse* response) override {
    return ForTeam(*context, [&](const Caller& caller) {
      std::map<std::string, Credential> by_id;
      for (const Credential& credential : access_store_.Credentials()) {
        if (MayManage(caller, credential)) by_id[credential.id()] = credential;
      }
      return PageByName(*request, by_id, *response,
                        [&](const Credential& credential) {
                          FillToken(credential, *response->add_tokens());
                        });
    });
  }

  grpc::Status RevokeToken(ServerContext* context,
                           const v1::RevokeTokenRequest* request,
                           v1::RevokeTokenResponse* response) override {
    return ForTeam(*context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(const std::vector<Credential> revoked,
                       access_store_.Revoke([&](const Credential& one) {
                         return one.id() == request->id() &&
                                MayManage(caller, one);
                       }));
      if (revoked.empty())
        return absl::NotFoundError(
            absl::StrCat(caller.is_admin ? "there is" : caller.name + " has",
                         " no token with that id; `muster tokens` lists them"));
      fleet_.OnAccessChanged();
      FillToken(revoked.front(), *response->mutable_token());
      return absl::OkStatus();
    });
  }

  grpc::Status SetSecret(ServerContext* context,
                         const v1::SetSecretRequest* request,
                         v1::SetSecretResponse* /*response*/) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      RETURN_IF_ERROR(At("secret", CheckSecretName(request->name())));
      if (std::ssize(request->value()) > kLongestSecret ||
          absl::StrContains(request->value(), '\0'))
        return absl::InvalidArgumentError(absl::StrCat(
            "the secret ", request->name(), " must be text of at most ",
            FormatSize(kLongestSecret)));
      if (!request->bucket_url().empty())
        RETURN_IF_ERROR(buckets_.TryKeys(caller.name, request->bucket_url(),
                                         request->value()));
      return access_store_.SetSecret(caller.name, request->name(),
                                     request->value());
    });
  }

  grpc::Status ListSecrets(ServerContext* context,
                           const v1::ListSecretsRequest* /*request*/,
                           v1::ListSecretsResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      for (const std::string& name : access_store_.SecretNames(caller.name))
        response->add_names(name);
      return absl::OkStatus();
    });
  }

  grpc::Status DeleteSecret(ServerContext* context,
                            const v1::DeleteSecretRequest* request,
                            v1::DeleteSecretResponse* /*response*/) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      if (!access_store_.FindSecret(caller.name, request->name()))
        return absl::NotFoundError(
            caller.name + " has no such secret; `muster secrets` lists them");
      return access_store_.SetSecret(caller.name, request->name(),
                                     std::nullopt);
    });
  }

  grpc::Status ListAuditEntries(
      ServerContext* context, const v1::ListAuditEntriesRequest* request,
      v1::ListAuditEntriesResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& /*caller*/) {
      ASSIGN_OR_RETURN(const int size, PageSize(*request));
      ASSIGN_OR_RETURN(const int64_t end, PageStart(*request, INT64_MAX));
      ASSIGN_OR_RETURN(const AuditLog::Page page, audit_.Read(end, size));
      for (const AuditEntry& entry : page.entries) {
        v1::AuditEntry& out = *response->add_entries();
        *out.mutable_time() = ToMessage(entry.time);
        out.set_user(entry.user);
        out.set_action(entry.action);
        out.set_subject(entry.subject);
        out.set_result(entry.result);
      }
      if (page.start > 0)
        response->set_next_page_token(absl::StrCat(page.start));
      return absl::OkStatus();
    });
  }

 private:
  grpc::Status ForTeam(
      const ServerContext& context,
      absl::FunctionRef<absl::Status(const Caller&)> serve) const {
    return ForCaller(auth_, context, [&](const Caller& caller) {
      RETURN_IF_ERROR(CheckIsTeam(access_store_));
      return serve(caller);
    });
  }

  template <typename Request, typename Response>
  absl::Status Issue(Credential wanted, const Request& request,
                     absl::Time latest_end, const std::string& spent,
                     Response& response) const {
    ASSIGN_OR_RETURN(
        absl::Time end,
        EndOfLife(request, absl::InfiniteDuration(), kLongestTimeLimit));
    end = std::min(end, latest_end);
    if (end < absl::InfiniteFuture())
      wanted.set_expire_time(absl::ToUnixSeconds(end));
    wanted.set_label(request.label());
    ASSIGN_OR_RETURN(
        const IssuedToken issued,
        access_store_.Issue(std::move(wanted), absl::Now(), spent));
    response.set_secret(issued.secret);
    FillToken(issued.credential, *response.mutable_token());
    return absl::OkStatus();
  }

  absl::Status CheckHasNoJobs(const std::string& name) const {
    return engine_.Call([&](Cluster& cluster) {
      const auto user = cluster.state().users.find(name);
      if (user == cluster.state().users.end() || user->second.unended_jobs == 0)
        return absl::OkStatus();
      return absl::FailedPreconditionError(
          absl::StrCat(name, " has ", Count(user->second.unended_jobs, "job"),
                       " yet to end; wait, or give --force to cancel them"));
    });
  }

  absl::Status CancelJobsOf(const std::string& name,
                            const Caller& caller) const {
    return engine_.Call([&](Cluster& cluster) {
      std::vector<JobId> ids;
      for (const auto& [id, job] : cluster.state().jobs) {
        if (job.owner == name) ids.push_back(id);
      }
      for (const JobId id : ids)
        cluster.jobs().Cancel(id, absl::StrCat("cancelled by ", caller.name,
                                               ", who removed its owner"));
      return absl::OkStatus();
    });
  }

  const Authenticator& auth_;
  AccessStore& access_store_;
  Engine& engine_;
  const AuditLog& audit_;
  const PublicAddress& public_address_;
  ConnectedAgents& fleet_;
  UserBuckets& buckets_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAccessService(
    const Authenticator& auth, AccessStore& access_store, Engine& engine,
    const AuditLog& audit, const PublicAddress& public_address,
    ConnectedAgents& agents, UserBuckets& buckets) {
  return std::make_unique<AccessService>(auth, access_store, engine, audit,
                                         public_address, agents, buckets);
}

}  // namespace muster::scheduler
