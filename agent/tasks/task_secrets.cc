#include "agent/tasks/task_secrets.h"

#include <unistd.h>

#include <algorithm>
#include <optional>

#include "agent/tasks/assignment.h"
#include "common/base/account.h"
#include "common/base/file.h"
#include "common/base/job_bounds.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace muster::agent {

absl::Status FetchOwnSecrets(TransferClient& transfer_client,
                             wire::Assignment& assignment,
                             const TaskDirectory& directory) {
  if (!assignment.has_own_secrets()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const wire::ReadSecretsResponse secrets,
                   transfer_client.ReadSecrets(assignment.id()));
  for (const auto& [name, value] : secrets.variables()) {
    (*assignment.mutable_secrets())[name] = value;
    assignment.add_from_secret_files(name);
  }
  *assignment.mutable_masked() = secrets.masked();
  if (secrets.attachment().empty()) return absl::OkStatus();
  const Path path = directory.root() / kSecretAttachmentFile;
  RETURN_IF_ERROR(
      ReplaceFile(path, secrets.attachment(), Durability::kSurvivesProcess));
  const std::optional<UnixAccount>& owner = directory.owner();
  return !owner || lchown(path.c_str(), owner->uid, owner->gid) == 0
             ? absl::OkStatus()
             : ErrnoError("hand over", path.native());
}

SecretFinder SecretsOf(const wire::Assignment& assignment) {
  SecretFinder secrets;
  for (const auto& [name, value] : assignment.secrets())
    secrets.Add(value, LooksLikeCredential(name, value) || LooksRandom(value) ||
                           std::ranges::count(assignment.from_secret_files(),
                                              name) == 0);
  for (const std::string& value : assignment.masked()) secrets.Add(value);
  for (const auto& [name, value] : assignment.spec().env()) {
    if (LooksLikeCredential(name, value)) secrets.Add(value);
  }
  return secrets;
}

absl::StatusOr<SecretFinder> SecretsOfStarted(const TaskDirectory& directory) {
  ASSIGN_OR_RETURN(const wire::Assignment assignment,
                   ReadAssignment(directory));
  return SecretsOf(assignment);
}

}  // namespace muster::agent
