#include "cli/backup/backup_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "cli/client/download.h"
#include "cli/render/console.h"
#include "common/base/directory_lock.h"
#include "common/base/process.h"
#include "common/base/scheduler_files.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/base/units.h"
#include "common/files/digest.h"
#include "common/files/local_tree.h"
#include "common/files/pieces.h"

namespace muster::cli {
namespace {

constexpr int kBackupFormatVersion = 1;

bool IsEmpty(const Path& folder) {
  const absl::StatusOr<std::vector<std::string>> names = ListDirectory(folder);
  return names.ok() && names->empty();
}

// Has `fill` write a folder beside `target`, which it flushes and then hands to
// `install`. The folder is gone afterwards.
absl::Status Build(const Path& target,
                   absl::FunctionRef<absl::Status(const Path&)> fill,
                   absl::FunctionRef<absl::Status(const Path&)> install) {
  const Path draft =
      absl::StrCat(target.native(), ".unfinished-", RandomHex(4));
  RETURN_IF_ERROR(
      MakeDirectories(draft));  // For its owner alone: it holds tokens.
  const absl::Cleanup remove_draft = [&] { RemoveTree(draft).IgnoreError(); };
  RETURN_IF_ERROR(fill(draft));
  ASSIGN_OR_RETURN(const UniqueFd folder, Open(draft, O_RDONLY));
  if (syncfs(folder.get()) != 0) return ErrnoError("flush", draft.native());
  RETURN_IF_ERROR(install(draft));
  return Sync(target.parent_path());
}

absl::Status Move(const Path& from, const Path& to) {
  return rename(from.c_str(), to.c_str()) == 0
             ? absl::OkStatus()
             : ErrnoError(absl::StrCat("move ", from.native(), " to"),
                          to.native());
}

absl::StatusOr<v1::Manifest> ReadBackupManifest(const Path& folder) {
  const Path path = folder / kBackupManifestFile;
  if (!Exists(path))
    return absl::InvalidArgumentError(absl::StrCat(
        folder.native(), " is no backup, since it has no ", kBackupManifestFile,
        "; name a folder that `muster backup` made"));
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, 2 * kGiB));
  // The digest of the rest comes first, since a cut list would still parse.
  const size_t newline = std::min(bytes.find('\n'), bytes.size());
  const std::string_view list = std::string_view(bytes).substr(newline).substr(
      newline < bytes.size() ? 1 : 0);
  v1::Manifest manifest;
  if (bytes.substr(0, newline) != DigestOf(list) ||
      !manifest.ParseFromString(list))
    return absl::DataLossError(absl::StrCat(
        path.native(), " is damaged; use another copy of the backup"));
  if (manifest.format_version() != kBackupFormatVersion)
    return absl::FailedPreconditionError(
        absl::StrCat(folder.native(),
                     " was made by a newer Muster; restore it with that one"));
  return manifest;
}

absl::Status CopyVerified(const v1::Manifest& manifest, const Path& from,
                          const Path& to) {
  Download copy(to);
  for (const v1::FileEntry& entry : manifest.entries()) {
    v1::FilePart part;
    *part.mutable_entry() = entry;
    RETURN_IF_ERROR(copy.Add(part));
    part.clear_entry();
    RETURN_IF_ERROR(ForEachPiece(from / entry.path(),
                                 [&](std::string chunk, bool /*last*/) {
                                   part.set_data(std::move(chunk));
                                   return copy.Add(part);
                                 }));
  }
  return copy.Finish().status();
}

// Root restores for the scheduler's account. The top goes last, so that the
// account cannot swap anything for a link meanwhile.
absl::Status GiveToOwnerOf(const Path& model, const Path& tree) {
  struct stat owner = {};
  if (stat(model.c_str(), &owner) != 0)
    return ErrnoError("read", model.native());
  if (owner.st_uid == geteuid()) return absl::OkStatus();
  absl::Status status;
  const auto give = [&](const Path& path) {
    if (lchown(path.c_str(), owner.st_uid, owner.st_gid) != 0)
      status.Update(ErrnoError("hand over", path.native()));
  };
  for (const absl::Status& error : WalkTree(tree, [&](const LocalFile& file) {
         give(file.source);
         return Walk::kContinue;
       }))
    status.Update(error);
  give(tree);
  return status;
}

absl::Status BringBackOthersFiles(const Path& aside,
                                  const Path& state_directory) {
  for (const std::string& name : NamesIn(aside)) {
    if (!IsSchedulersState(name))
      RETURN_IF_ERROR(Move(aside / name, state_directory / name));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<int64_t> WriteBackup(const Client& client, const Path& folder) {
  if (Exists(folder) && !IsEmpty(folder))
    return absl::InvalidArgumentError(
        absl::StrCat(folder.native(),
                     " exists already; name a new folder, so that no backup is "
                     "overwritten"));
  int64_t bytes = 0;
  const auto fetch = [&](const Path& draft) {
    Download download(draft);
    RETURN_IF_ERROR(client.ReadBackup([&](const v1::ReadBackupResponse&
                                              response) {
      if (response.lost_bytes() > 0)
        Note(absl::StrCat(
            "The backup lacks ", FormatSize(response.lost_bytes()),
            " of files that the cluster has lost; keep your older backups."));
      return download.Add(response.parts());
    }));
    ASSIGN_OR_RETURN(std::vector<v1::FileEntry> entries, download.Finish());
    v1::Manifest manifest;
    manifest.set_format_version(kBackupFormatVersion);
    for (v1::FileEntry& entry : entries) {
      bytes += entry.size_bytes();
      manifest.mutable_entries()->Add(std::move(entry));
    }
    const std::string list = manifest.SerializeAsString();
    return ReplaceFile(draft / kBackupManifestFile,
                       absl::StrCat(DigestOf(list), "\n", list),
                       Durability::kSurvivesProcess);
  };
  RETURN_IF_ERROR(
      At("no backup was made", Build(folder, fetch, [&](const Path& draft) {
           return Move(draft, folder);
         })));
  return bytes;
}

absl::StatusOr<Path> RestoreBackup(const Path& folder,
                                   const Path& state_directory) {
  ASSIGN_OR_RETURN(const v1::Manifest manifest, ReadBackupManifest(folder));
  const bool was_empty = !Exists(state_directory) || IsEmpty(state_directory);
  // Any other folder is more likely a slip of the hand.
  if (!was_empty && !Exists(state_directory / "admin.token") &&
      !Exists(state_directory / "muster.db") &&
      !Exists(state_directory / "lock")) {
    return absl::InvalidArgumentError(
        absl::StrCat(state_directory.native(),
                     " is neither empty nor a scheduler's state directory; "
                     "name one that is"));
  }
  const absl::StatusOr<UniqueFd> lock = LockDirectory(state_directory);
  if (absl::IsAlreadyExists(lock.status()))
    return absl::FailedPreconditionError(
        absl::StrCat("a scheduler is running on ", state_directory.native(),
                     "; stop it first (a local one with `muster down`)"));
  RETURN_IF_ERROR(lock.status());

  const Path aside =
      absl::StrCat(state_directory.native(),
                   absl::FormatTime(".before-%Y%m%d-%H%M%S-", absl::Now(),
                                    absl::LocalTimeZone()),
                   RandomHex(2));
  RETURN_IF_ERROR(At("nothing was restored",
                     Build(
                         state_directory,
                         [&](const Path& draft) {
                           RETURN_IF_ERROR(
                               CopyVerified(manifest, folder, draft));
                           return GiveToOwnerOf(state_directory, draft);
                         },
                         [&](const Path& draft) {
                           RETURN_IF_ERROR(Move(state_directory, aside));
                           return Move(draft, state_directory);
                         })));
  RETURN_IF_ERROR(BringBackOthersFiles(aside, state_directory));
  if (!was_empty) return aside;
  RETURN_IF_ERROR(RemoveTree(aside));
  return Path();
}

}  // namespace muster::cli
