#include "agent/identity.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

absl::StatusOr<std::string> ReadId(const Path& path) {
  return Exists(path) ? ReadFile(path, kKiB) : "";
}

}  // namespace

absl::StatusOr<Identity> Identity::Load(Path directory) {
  Identity identity(std::move(directory));
  ASSIGN_OR_RETURN(identity.agent_id_,
                   ReadId(identity.directory_ / "agent-id"));
  ASSIGN_OR_RETURN(identity.cluster_id_,
                   ReadId(identity.directory_ / "cluster-id"));
  identity.process_id_ = RandomHex(6);
  if (identity.agent_id_.empty()) {
    identity.agent_id_ = RandomHex(6);
    RETURN_IF_ERROR(ReplaceFile(identity.directory_ / "agent-id",
                                identity.agent_id_,
                                Durability::kSurvivesPowerCut));
  }
  return identity;
}

absl::Status Identity::Join(const std::string& cluster_id) {
  // By the file's time, whoever started the agent learns that it has joined.
  if (cluster_id == cluster_id_ &&
      utimensat(AT_FDCWD, (directory_ / "cluster-id").c_str(), nullptr, 0) == 0)
    return absl::OkStatus();
  RETURN_IF_ERROR(ReplaceFile(directory_ / "cluster-id", cluster_id,
                              Durability::kSurvivesPowerCut));
  cluster_id_ = cluster_id;
  return absl::OkStatus();
}

}  // namespace muster::agent
