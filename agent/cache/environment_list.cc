#include "agent/cache/environment_list.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "absl/log/log.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/account.h"
#include "common/base/file.h"
#include "common/files/local_tree.h"

namespace muster::agent {

std::vector<StoredEnvironment> ListEnvironments(const Path& root) {
  std::vector<StoredEnvironment> found;
  WalkTree(root, [&](const LocalFile& file) {
    const bool is_owned = file.path.starts_with("uid-");
    if (std::ranges::count(file.path, '/') < (is_owned ? 2 : 1))
      return Walk::kContinue;
    const absl::StatusOr<LocalFile> receipt =
        Inspect(Path(file.source) / kEnvironmentReceipt, "");
    const Path top = root / *Path(file.path).begin();
    if (struct stat status = {};
        file.IsDirectory() && receipt.ok() && stat(top.c_str(), &status) == 0) {
      found.push_back({file.source, receipt->modified_ns});
      if (status.st_uid != geteuid())
        found.back().owner = {.uid = status.st_uid, .gid = status.st_gid};
    }
    return Walk::kSkipFolder;
  });
  return found;
}

void RemoveEnvironment(const StoredEnvironment& environment) {
  // The way there is the owner's to change.
  const ActingAs owner(environment.owner);
  // First, so that what a kill leaves of it does not count.
  unlink((environment.folder / kEnvironmentReceipt).c_str());
  if (const absl::Status removed = RemoveTree(environment.folder);
      !removed.ok())
    LOG(WARNING) << removed.message();
}

}  // namespace muster::agent
