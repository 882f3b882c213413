#include "agent/tasks/ownership.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/files/local_tree.h"

namespace muster::agent {
namespace {

// Others may pass through it, to what is theirs.
constexpr mode_t kPassable = 0711;

absl::Status SetMode(const Path& path, mode_t mode) {
  return chmod(path.c_str(), mode) == 0
             ? absl::OkStatus()
             : ErrnoError("set the mode of", path.native());
}

absl::Status Give(const std::string& path, const UnixAccount& owner) {
  return lchown(path.c_str(), owner.uid, owner.gid) == 0
             ? absl::OkStatus()
             : ErrnoError("hand over", path);
}

absl::Status GiveTree(const Path& root, const UnixAccount& owner) {
  absl::Status status = SetMode(root, 0700);
  status.Update(Give(root, owner));
  for (const absl::Status& error : WalkTree(root, [&](const LocalFile& file) {
         status.Update(Give(file.source, owner));
         return Walk::kContinue;
       }))
    status.Update(error);
  return status;
}

}  // namespace

absl::StatusOr<UnixAccount> FindOwner(const NodeContext& node,
                                      const wire::Assignment& assignment) {
  if (!node.runs_as_owner || assignment.account().empty()) return UnixAccount();
  absl::StatusOr<UnixAccount> owner = FindJobAccount(assignment.account());
  if (!owner.ok()) node.health->LookForAccountsAgain();
  return owner;
}

UnixAccount RecallOwner(const NodeContext& node,
                        const wire::Assignment& assignment,
                        const TaskDirectory& directory) {
  if (const absl::StatusOr<Launch> launch = directory.ReadLaunch(); launch.ok())
    return launch->owner;
  // Better to lose its files than to read them as root.
  constexpr uid_t kNobody = 65534;
  return FindOwner(node, assignment)
      .value_or(UnixAccount{"nobody", "/", kNobody, kNobody, {}});
}

UnixAccount AccountOf(const NodeContext& node, const TaskDirectory& directory) {
  return directory.owner().value_or(node.account);
}

absl::Status HandOver(const NodeContext& node, const TaskDirectory& directory) {
  const std::optional<UnixAccount>& owner = directory.owner();
  if (!owner) return absl::OkStatus();
  // Not the inputs' links, which root has yet to follow.
  for (const Path& folder :
       {directory.Work(), directory.Checkpoints(), directory.Spool()})
    RETURN_IF_ERROR(GiveTree(folder, *owner));
  RETURN_IF_ERROR(Give(directory.Events(), *owner));
  if (Exists(directory.Inputs()))
    RETURN_IF_ERROR(SetMode(directory.Inputs(), kPassable));
  for (const Path& folder : {directory.root(), node.tasks_directory,
                             node.tasks_directory.parent_path()})
    RETURN_IF_ERROR(SetMode(folder, kPassable));
  const ActingAs as_owner(owner);
  if (IsDirectory(directory.Work())) return absl::OkStatus();
  Path closed = directory.Work();
  while (!IsDirectory(closed)) closed = closed.parent_path();
  return absl::FailedPreconditionError(
      absl::StrCat("the account ", owner->name, " cannot reach ",
                   node.tasks_directory.native(), ", since it may not enter ",
                   closed.native(),
                   "; allow that with chmod o+x, or give the agent another "
                   "state directory"));
}

absl::StatusOr<Path> EnvironmentsOf(const NodeContext& node,
                                    const TaskDirectory& directory) {
  const std::optional<UnixAccount>& owner = directory.owner();
  if (!owner) return node.environments_directory;
  const Path own =
      node.environments_directory / absl::StrCat("uid-", owner->uid);
  RETURN_IF_ERROR(MakeDirectories(own));
  RETURN_IF_ERROR(Give(own, *owner));
  RETURN_IF_ERROR(SetMode(node.environments_directory, kPassable));
  return own;
}

}  // namespace muster::agent
