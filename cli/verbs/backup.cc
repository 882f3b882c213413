// `backup` and `restore`.

#include <cstdlib>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/backup/backup_folder.h"
#include "cli/local/local_cluster.h"
#include "cli/render/console.h"
#include "cli/team/service.h"
#include "cli/verbs/verbs.h"
#include "common/base/scheduler_files.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace muster::cli {
namespace {

absl::StatusOr<Path> FolderOperand(const Invocation& invocation,
                                   const Arguments& arguments,
                                   std::string_view example) {
  RETURN_IF_ERROR(invocation.AtMost(1, arguments));
  if (arguments.operands.empty() || arguments.operands[0].empty())
    return absl::InvalidArgumentError(
        absl::StrCat("name the backup's folder, as in `", example, "`"));
  return Absolute(arguments.operands[0]);
}

// Root on a team's head need not sign in.
absl::StatusOr<Client> ConnectForBackup(const Invocation& invocation) {
  const absl::StatusOr<std::string> access =
      ReadFile(Service::Scheduler().directory() / kBackupAccessFile, 64 * kKiB);
  if (!access.ok() || invocation.KnowsCluster()) return invocation.Connect();
  std::vector<std::string> lines = absl::StrSplit(*access, '\n');
  lines.resize(3);
  return Client::Connect(
      {.address = lines[0], .token = lines[1], .ca_file = lines[2]}, Note);
}

}  // namespace

absl::StatusOr<int> BackupVerb(Invocation& invocation) {
  constexpr char kExample[] = "muster backup /backups/monday";
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"DIR [OPTIONS]"},
           .summary =
               "Copies all that the scheduler keeps into a new folder, while "
               "jobs run on: the database, code, inputs, outputs, checkpoints, "
               "logs, and the tokens. Guard it as you would those. On a team's "
               "head, root can run it without signing in.",
           .examples = {kExample}}));
  ASSIGN_OR_RETURN(const Path folder,
                   FolderOperand(invocation, arguments, kExample));
  ASSIGN_OR_RETURN(const Client client, ConnectForBackup(invocation));
  ASSIGN_OR_RETURN(const int64_t bytes, WriteBackup(client, folder));
  Note(absl::StrCat("Backed up ", FormatSize(bytes), " into ", folder.native(),
                    "."));
  return EXIT_SUCCESS;
}

absl::StatusOr<int> RestoreVerb(Invocation& invocation) {
  constexpr char kExample[] = "muster restore /backups/monday";
  Path state_directory;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.ParseLocal(
          {.usages = {"DIR [--to STATE_DIR]"},
           .summary = "Checks a backup, and puts it in the place of a stopped "
                      "scheduler's state, which is moved aside. Jobs that had "
                      "not ended at the backup may have run since, so they "
                      "start only after `muster release`.",
           .options =
               {{"to", "STATE_DIR",
                 "The scheduler's --state-dir. Default: that of `muster up`.",
                 Into(state_directory)}},
           .examples = {kExample,
                        "muster restore /backups/monday --to "
                        "/var/lib/muster/scheduler"}}));
  ASSIGN_OR_RETURN(const Path folder,
                   FolderOperand(invocation, arguments, kExample));
  Path aside;
  if (state_directory.empty()) {
    ASSIGN_OR_RETURN(LocalCluster cluster, LocalCluster::Open());
    ASSIGN_OR_RETURN(aside, cluster.Restore(folder));
  } else {
    // On a new head, this gives the folder to the scheduler's account.
    if (const Service scheduler = Service::Scheduler();
        Absolute(state_directory) == Absolute(scheduler.directory()))
      RETURN_IF_ERROR(scheduler.Prepare());
    ASSIGN_OR_RETURN(aside, RestoreBackup(folder, Absolute(state_directory)));
  }
  if (!aside.empty())
    Note(absl::StrCat("The state before is now in ", aside.native(), "."));
  Note(absl::StrCat(
      "Restored. Start the scheduler",
      state_directory.empty()
          ? " with `muster up` (in a new home, with its flags again)"
          : "",
      ". Jobs that had not ended are held: see `muster jobs`, "
      "and `muster release` those that should run."));
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
