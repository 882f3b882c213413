#include "agent/tasks/task_secrets.h"

#include <unistd.h>

#include <optional>

#include "agent/supervisor/task_directory.h"
#include "common/base/account.h"
#include "common/base/file.h"
#include "common/base/job_bounds.h"
#include "common/base/secrets.h"
#include "common/base/status.h"

namespace muster::agent {

absl::Status FetchOwnSecrets(Courier& courier, wire::Assignment& assignment,
                             const TaskDirectory& directory) {
  if (!assignment.has_own_secrets()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const wire::ReadSecretsResponse secrets,
                   courier.ReadSecrets(assignment.id()));
  for (const auto& [name, value] : secrets.variables())
    (*assignment.mutable_secrets())[name] = value;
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
  for (const auto& [name, value] : assignment.secrets()) secrets.Add(value);
  for (const std::string& value : assignment.masked()) secrets.Add(value);
  for (const auto& [name, value] : assignment.env()) {
    if (LooksLikeCredential(name, value)) secrets.Add(value);
  }
  return secrets;
}

}  // namespace muster::agent
