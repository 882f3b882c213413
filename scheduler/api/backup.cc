#include "scheduler/api/backup.h"

#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/files/blob_store.h"
#include "common/files/digest.h"
#include "common/files/local_tree.h"
#include "scheduler/api/part_sender.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/blobs/save_store.h"

namespace muster::scheduler {
namespace {

absl::Status SendFile(PartSender& sender, const std::string& path,
                      const Path& source) {
  v1::FileEntry entry;
  entry.set_path(path);
  entry.set_kind(v1::FILE_KIND_REGULAR);
  entry.set_mode(0600);
  return sender.AddFile(entry, source);
}

// A job's last save and its outputs have the same blobs, which travel once.
absl::Status SendTwin(PartSender& sender, const std::string& path,
                      const Path& earlier) {
  v1::FileEntry entry;
  entry.set_path(path);
  entry.set_kind(v1::FILE_KIND_REGULAR);
  entry.set_mode(0600);
  entry.set_link_target(earlier.native());
  return sender.AddFile(entry, "");
}

absl::Status SendDirectory(PartSender& sender, JobFiles& files,
                           const StateLayout& layout, const Path& folder,
                           absl::flat_hash_set<std::string>& sent_blobs) {
  if (!Exists(folder)) return absl::OkStatus();
  absl::Status status;
  const std::vector<absl::Status> errors =
      WalkTree(folder, [&](const LocalFile& file) {
        if (file.source == files.blobs().drafts()) return Walk::kSkipFolder;
        const BlobStore& blobs = files.blobs();
        if (file.links > 1 && folder == layout.Saves() &&
            IsDigest(file.Name()) && sent_blobs.contains(file.Name())) {
          status = SendTwin(
              sender, folder.filename() / file.path,
              Path(blobs.PathOf(file.Name())).lexically_relative(layout.root));
        } else if (file.IsRegular()) {
          status = SendFile(sender, folder.filename() / file.path, file.source);
          if (status.ok() && file.links > 1 && folder == blobs.root())
            sent_blobs.emplace(file.Name());
        }
        // The middle of a long log is dropped as it grows.
        if (absl::IsNotFound(status)) status = absl::OkStatus();
        return status.ok() ? Walk::kContinue : Walk::kStop;
      });
  return status.ok() && !errors.empty() ? errors.front() : status;
}

}  // namespace

absl::Status ReadBackup(const JobStorage& storage, Collector& collector,
                        const StateLayout& layout,
                        const Stream<v1::ReadBackupResponse>& stream) {
  // The database goes first: every file that it names was there before it, and
  // stays for as long as the pin and the pause.
  const Collector::Pause pause(collector);
  const SaveStore::Pin pin(storage.saves);
  const Path copy = storage.files.blobs().drafts() / RandomHex(12);
  const absl::Cleanup remove_copy = [&] { RemoveTree(copy).IgnoreError(); };
  RETURN_IF_ERROR(CheckDiskReserve(layout.root, SizeOrZero(layout.Database())));
  RETURN_IF_ERROR(storage.store.WriteBackup(copy));
  PartSender sender(stream);
  RETURN_IF_ERROR(SendFile(sender, layout.Database().filename(), copy));
  for (const Path& file : {layout.root / kAdminTokenFile,
                           layout.root / kAgentTokenFile, layout.Audit()}) {
    if (Exists(file))
      RETURN_IF_ERROR(SendFile(sender, file.filename(), Absolute(file)));
  }
  absl::flat_hash_set<std::string> sent_blobs;
  for (const Path& folder :
       {layout.Tls(), layout.Blobs(), layout.Saves(), layout.Logs()})
    RETURN_IF_ERROR(
        SendDirectory(sender, storage.files, layout, folder, sent_blobs));
  return sender.Flush();
}

}  // namespace muster::scheduler
