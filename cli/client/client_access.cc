#include "cli/client/client.h"
#include "cli/client/transport.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {

absl::StatusOr<v1::GetCallerResponse> Client::GetCaller() const {
  return transport_->Call(transport_->access, &AccessStub::GetCaller,
                          v1::GetCallerRequest());
}

absl::StatusOr<v1::User> Client::AddUser(const v1::User& user) const {
  v1::AddUserRequest request;
  *request.mutable_user() = user;
  ASSIGN_OR_RETURN(
      const v1::AddUserResponse response,
      transport_->Call(transport_->access, &AccessStub::AddUser, request));
  return response.user();
}

absl::Status Client::RemoveUser(const std::string& name, bool force) const {
  v1::RemoveUserRequest request;
  request.set_name(name);
  request.set_force(force);
  return transport_->Call(transport_->access, &AccessStub::RemoveUser, request)
      .status();
}

absl::StatusOr<std::string> Client::Invite(
    const std::string& user, std::optional<absl::Duration> life) const {
  v1::CreateInvitationRequest request;
  request.set_user(user);
  request.set_nodes(user.empty());
  if (life) *request.mutable_life() = ToMessage(*life);
  ASSIGN_OR_RETURN(const v1::CreateInvitationResponse response,
                   transport_->Call(transport_->access,
                                    &AccessStub::CreateInvitation, request));
  const std::vector<std::string> words = {
      "muster", user.empty() ? "join" : "login", response.address(),
      response.invitation()};
  return ShellLine(words) + "\n";
}

absl::StatusOr<v1::CreateTokenResponse> Client::CreateToken(
    const v1::CreateTokenRequest& request) const {
  return transport_->Call(transport_->access, &AccessStub::CreateToken,
                          request);
}

absl::StatusOr<std::vector<v1::Token>> Client::ListTokens() const {
  return transport_->List(transport_->access, &AccessStub::ListTokens,
                          &v1::ListTokensResponse::mutable_tokens);
}

absl::StatusOr<v1::Token> Client::RevokeToken(const std::string& id) const {
  v1::RevokeTokenRequest request;
  request.set_id(id);
  ASSIGN_OR_RETURN(
      const v1::RevokeTokenResponse response,
      transport_->Call(transport_->access, &AccessStub::RevokeToken, request));
  return response.token();
}

absl::Status Client::SetSecret(const std::string& name,
                               const std::string& value) const {
  if (!IsUtf8(value))
    return absl::InvalidArgumentError(absl::StrCat(
        "the secret ", name, " is not UTF-8 text; encode it, with base64 say"));
  v1::SetSecretRequest request;
  request.set_name(name);
  request.set_value(value);
  return transport_->Call(transport_->access, &AccessStub::SetSecret, request)
      .status();
}

absl::Status Client::SendSecrets(const v1::JobSpec& spec) const {
  for (const std::string& name : spec.secrets()) {
    if (const std::string value = GetEnv(name.c_str()); !value.empty())
      RETURN_IF_ERROR(SetSecret(name, value));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> Client::ListSecrets() const {
  ASSIGN_OR_RETURN(
      const v1::ListSecretsResponse response,
      transport_->Call(transport_->access, &AccessStub::ListSecrets,
                       v1::ListSecretsRequest()));
  return std::vector(response.names().begin(), response.names().end());
}

absl::Status Client::DeleteSecret(const std::string& name) const {
  v1::DeleteSecretRequest request;
  request.set_name(name);
  return transport_
      ->Call(transport_->access, &AccessStub::DeleteSecret, request)
      .status();
}

absl::StatusOr<std::vector<v1::AuditEntry>> Client::ListAuditEntries(
    int limit) const {
  return transport_->List(transport_->access, &AccessStub::ListAuditEntries,
                          &v1::ListAuditEntriesResponse::mutable_entries,
                          limit == 0 ? INT64_MAX : limit);
}

absl::StatusOr<v1::InspectResponse> Client::Inspect() const {
  return transport_->Call(transport_->cluster, &ClusterStub::Inspect,
                          v1::InspectRequest());
}

}  // namespace muster::cli
