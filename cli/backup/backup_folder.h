// A backup: the files of a scheduler's state directory, and a Manifest of them
// in the file `backup.manifest`.

#ifndef MUSTER_CLI_BACKUP_BACKUP_FOLDER_H_
#define MUSTER_CLI_BACKUP_BACKUP_FOLDER_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "common/base/file.h"

namespace muster::cli {

inline constexpr char kBackupManifestFile[] = "backup.manifest";

// Makes the folder, which must not exist or be empty. It appears whole and
// flushed, or not at all. Returns its size in bytes.
absl::StatusOr<int64_t> WriteBackup(const Client& client, const Path& folder);

// Makes `state_directory`, on which no scheduler may run, a copy of the backup.
// Changes nothing unless every file is intact. Returns where the old content
// went, or an empty path if there was none.
absl::StatusOr<Path> RestoreBackup(const Path& folder,
                                   const Path& state_directory);

}  // namespace muster::cli

#endif  // MUSTER_CLI_BACKUP_BACKUP_FOLDER_H_
