#include "scheduler/api/job_secrets.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "common/base/env_file.h"
#include "common/base/job_bounds.h"
#include "common/base/secrets.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/tls/job_key.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {
namespace {

constexpr int64_t kMostOwnSecretsBytes = 2 * kMiB;
constexpr size_t kMostOwnVariables = 1000;

absl::StatusOr<OwnSecrets> SecretsOfJob(Store& store, Catalog& catalog,
                                        const Caller& caller, int64_t id) {
  ASSIGN_OR_RETURN(const Job job, RequireJob(store, id));
  if (job.owner != caller.name)
    return absl::PermissionDeniedError(absl::StrCat(
        "the secrets of job ", id, " are ", job.owner, "'s alone"));
  return job.spec->own_secrets.empty()
             ? OwnSecrets()
             : LoadOwnSecrets(catalog, job.spec->own_secrets);
}

}  // namespace

absl::StatusOr<std::optional<OwnSecrets>> TakeOwnSecrets(Store& store,
                                                         Catalog& catalog,
                                                         const Caller& caller,
                                                         v1::JobSpec& spec) {
  OwnSecrets secrets;
  if (spec.own_secrets_from() != 0) {
    ASSIGN_OR_RETURN(
        secrets, SecretsOfJob(store, catalog, caller, spec.own_secrets_from()));
  }
  auto& variables = *secrets.mutable_variables();
  for (const std::string& name : spec.secrets()) variables.erase(name);

  const v1::JobSecrets& given = spec.own_secrets();
  std::map<std::string, std::string> from_files;
  for (const v1::JobSecrets::File& file : given.files()) {
    if (std::ssize(file.content()) > kMaxSecretFileBytes)
      return InvalidField("secret_file", Printable(file.name()),
                          " is larger than ", FormatSize(kMaxSecretFileBytes));
    RETURN_IF_ERROR(AtField(
        "secret_file",
        At(Printable(file.name()), ParseEnvFile(file.content(), from_files))));
    if (std::ranges::count(secrets.file_names(), file.name()) == 0)
      secrets.add_file_names(file.name());
  }
  for (const auto& [name, value] : from_files) variables[name] = value;
  for (const auto& [name, value] : spec.env()) variables.erase(name);
  if (!given.attachment().empty()) secrets.set_attachment(given.attachment());
  if (spec.mpi()) {
    if (!given.attachment().empty())
      return InvalidField("mpi", "cannot go with an attachment; leave one out");
    steps::v1::Batch key;
    RETURN_IF_ERROR(AddJobKey(key));
    secrets.set_attachment(key.SerializeAsString());
  }
  secrets.mutable_masked()->MergeFrom(given.masked());
  if (variables.size() > kMostOwnVariables ||
      std::cmp_greater(secrets.masked_size(), kMostOwnVariables) ||
      std::cmp_greater(secrets.ByteSizeLong(), kMostOwnSecretsBytes))
    return InvalidField("secret_file", "a job's own secrets are at most ",
                        kMostOwnVariables, " variables, of ",
                        FormatSize(kMostOwnSecretsBytes), " together");

  spec.clear_own_secrets();
  spec.clear_own_secrets_from();
  spec.clear_own_secret_names();
  for (const auto& [name, value] : variables) spec.add_own_secret_names(name);
  std::ranges::sort(*spec.mutable_own_secret_names());
  auto& stored = *spec.mutable_secrets();
  stored.erase(std::remove_if(stored.begin(), stored.end(),
                              [&](const std::string& name) {
                                return variables.contains(name);
                              }),
               stored.end());
  if (secrets.ByteSizeLong() == 0) return std::nullopt;
  return secrets;
}

void InheritMasks(Catalog& catalog, AccessStore& access_store,
                  const Caller& caller, const JobSpec& source,
                  std::optional<OwnSecrets>& secrets) {
  const OwnSecrets own =
      source.own_secrets.empty()
          ? OwnSecrets()
          : LoadOwnSecrets(catalog, source.own_secrets).value_or(OwnSecrets());
  std::set<std::string> values(own.masked().begin(), own.masked().end());
  for (const auto& [name, value] : own.variables()) {
    if (LooksLikeCredential(name, value) || LooksRandom(value))
      values.insert(value);
  }
  for (const auto& [name, value] : source.message.env()) {
    if (LooksLikeCredential(name, value)) values.insert(value);
  }
  for (const std::string& name : source.message.secrets()) {
    if (const auto value = access_store.FindSecret(caller.name, name))
      values.insert(*value);
  }
  if (values.empty()) return;
  if (!secrets) secrets.emplace();
  values.insert(secrets->masked().begin(), secrets->masked().end());
  secrets->mutable_masked()->Assign(values.begin(), values.end());
}

}  // namespace muster::scheduler
