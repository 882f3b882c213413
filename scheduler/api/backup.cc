#include "scheduler/api/backup.h"

#include <cstdint>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/files/digest.h"
#include "common/files/local_tree.h"
#include "scheduler/api/part_sender.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/blobs/object_store.h"
#include "scheduler/blobs/pack_store.h"
#include "scheduler/blobs/save_store.h"

namespace muster::scheduler {
namespace {

v1::FileEntry BackupEntry(const std::string& path) {
  v1::FileEntry entry;
  entry.set_path(path);
  entry.set_kind(v1::FILE_KIND_REGULAR);
  entry.set_mode(0600);
  return entry;
}

absl::Status SendDirectory(PartSender& sender, const Path& folder) {
  if (!Exists(folder)) return absl::OkStatus();
  absl::Status status;
  const std::vector<absl::Status> errors =
      WalkTree(folder, [&](const LocalFile& file) {
        if (file.IsRegular())
          status = sender.AddFile(BackupEntry(folder.filename() / file.path),
                                  file.source);
        // The middle of a long log is dropped as it grows.
        if (absl::IsNotFound(status)) status = absl::OkStatus();
        return status.ok() ? Walk::kContinue : Walk::kStop;
      });
  return status.ok() && !errors.empty() ? errors.front() : status;
}

// Also from a bucket, so that a backup needs nothing but itself. Returns
// how much of what is in use is gone.
absl::StatusOr<int64_t> SendPacks(PartSender& sender, PackStore& blobs,
                                  const Path& folder) {
  RETURN_IF_ERROR(
      sender.AddBytes(BackupEntry(folder / kPacksMarker), kPacksFormat));
  int64_t lost_bytes = 0;
  for (const auto& [id, use] : blobs.Packs()) {
    if (!use.has_object) continue;
    const absl::StatusOr<std::string> bytes =
        blobs.ReadObject(id, use.size_bytes);
    // A file that is lost must not cost the backup of all others.
    if (absl::IsNotFound(bytes.status())) {
      lost_bytes += use.live_bytes;
      continue;
    }
    RETURN_IF_ERROR(bytes.status());
    RETURN_IF_ERROR(
        sender.AddBytes(BackupEntry(folder / NameOfPack(id)), *bytes));
  }
  return lost_bytes;
}

}  // namespace

absl::Status ReadBackup(const JobStorage& storage, Collector& collector,
                        const StateLayout& layout,
                        const Stream<v1::ReadBackupResponse>& stream) {
  // The database goes first: every file that it names was there before it, and
  // stays for as long as the pauses.
  const Collector::Pause pause(collector);
  const PackStore::Pause keep_packs(storage.files.blobs());
  const Path copy = layout.DatabaseCopies() / RandomHex(12);
  RETURN_IF_ERROR(MakeDirectories(layout.DatabaseCopies()));
  const absl::Cleanup remove_copy = [&] { RemoveTree(copy).IgnoreError(); };
  RETURN_IF_ERROR(CheckDiskReserve(layout.root, SizeOrZero(layout.Database())));
  RETURN_IF_ERROR(storage.store.WriteBackup(copy));
  PartSender sender(stream);
  RETURN_IF_ERROR(
      sender.AddFile(BackupEntry(layout.Database().filename()), copy));
  for (const Path& file : {layout.root / kAdminTokenFile,
                           layout.root / kAgentTokenFile, layout.Audit()}) {
    if (Exists(file))
      RETURN_IF_ERROR(
          sender.AddFile(BackupEntry(file.filename()), Absolute(file)));
  }
  RETURN_IF_ERROR(SendDirectory(sender, layout.Tls()));
  ASSIGN_OR_RETURN(
      const int64_t lost_bytes,
      SendPacks(sender, storage.files.blobs(), layout.Packs().filename()));
  RETURN_IF_ERROR(SendDirectory(sender, layout.Logs()));
  RETURN_IF_ERROR(sender.Flush());
  v1::ReadBackupResponse last;
  last.set_lost_bytes(lost_bytes);
  return stream.write(last) ? absl::OkStatus() : absl::CancelledError();
}

}  // namespace muster::scheduler
