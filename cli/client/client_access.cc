#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "cli/client/client.h"
#include "cli/client/transport.h"
#include "common/base/env_file.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/time_messages.h"
#include "common/s3/s3.h"

namespace muster::cli {
namespace {

std::map<std::string, std::string> VariablesOf(const v1::JobSpec& spec) {
  std::map<std::string, std::string> variables;
  // The scheduler says what is wrong with one.
  for (const v1::JobSecrets::File& file : spec.own_secrets().files())
    ParseEnvFile(file.content(), variables).IgnoreError();
  for (const auto& [name, value] : spec.env()) variables[name] = value;
  return variables;
}

}  // namespace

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
                               const std::string& value,
                               std::string_view bucket_url) const {
  if (!IsUtf8(value))
    return absl::InvalidArgumentError(absl::StrCat(
        "the secret ", name, " is not UTF-8 text; encode it, with base64 say"));
  v1::SetSecretRequest request;
  request.set_name(name);
  request.set_value(value);
  request.set_bucket_url(bucket_url);
  return transport_->Call(transport_->access, &AccessStub::SetSecret, request)
      .status();
}

absl::Status Client::SendSecrets(const v1::JobSpec& spec) const {
  for (const std::string& name : spec.secrets()) {
    if (const std::string value = GetEnv(name.c_str()); !value.empty())
      RETURN_IF_ERROR(SetSecret(name, value));
  }
  for (const auto& [name, input] : spec.inputs()) {
    if (input.bucket_url().empty()) continue;
    // A rerun's variables may be another user's.
    RETURN_IF_ERROR(SendBucketKeys(input.bucket_url(),
                                   input.digest().empty()
                                       ? VariablesOf(spec)
                                       : std::map<std::string, std::string>()));
  }
  return absl::OkStatus();
}

absl::Status Client::SendBucketKeys(
    std::string_view bucket_url,
    const std::map<std::string, std::string>& variables) const {
  ASSIGN_OR_RETURN(const S3Url url, S3Url::Parse(bucket_url));
  ASSIGN_OR_RETURN(const S3Library* s3, S3Library::Load());
  const S3Access local = s3->LocalAccess();
  S3Access access = S3AccessOf(variables);
  if (access.key_id.empty()) {
    access.key_id = local.key_id;
    access.secret_key = local.secret_key;
    access.session_token = local.session_token;
  }
  if (access.endpoint.empty()) access.endpoint = local.endpoint;
  if (access.region.empty()) access.region = local.region;
  const std::string text = ToEnvFile(access);
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListSecrets());
  const bool is_new = std::ranges::count(names, url.SecretName()) == 0;
  // An endpoint alone must not take the place of stored keys.
  if (text.empty() || (access.key_id.empty() && !is_new))
    return absl::OkStatus();
  RETURN_IF_ERROR(SetSecret(url.SecretName(), text, bucket_url));
  if (is_new && !access.key_id.empty())
    transport_->Tell(absl::StrCat(
        "Your AWS keys are stored as your secret ", url.SecretName(),
        ", with which the cluster reads that bucket for your jobs."));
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
