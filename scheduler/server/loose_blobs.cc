#include "scheduler/server/loose_blobs.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "common/base/file.h"
#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/chunks.h"
#include "common/files/digest.h"
#include "scheduler/blobs/pack_writer.h"
#include "scheduler/blobs/save_store.h"
#include "scheduler/core/ids.h"
#include "scheduler/retention/stored_job.h"

namespace muster::scheduler {
namespace {

constexpr size_t kPackingThreads = 4;
constexpr int64_t kBytesPerRound = 64 * kMiB;

JobId JobOfFolder(std::string_view name) {
  return JobId{
      ParseInteger(name.substr(0, name.find('.')), 1, INT64_MAX).value_or(0)};
}

// Each file of the folder that begins with `old_prefix` becomes a property.
absl::Status TakeProperties(const Path& folder, std::string_view old_prefix,
                            std::string_view prefix, Catalog& catalog) {
  for (const std::string& name : NamesIn(folder)) {
    if (!name.starts_with(old_prefix)) continue;
    ASSIGN_OR_RETURN(const std::string value,
                     ReadFile(folder / name, 4 * kMiB));
    RETURN_IF_ERROR(catalog.PutProperty(
        {JobOfFolder(folder.filename().native()),
         absl::StrCat(prefix, name.substr(old_prefix.size())), value}));
  }
  return absl::OkStatus();
}

// A folder of blobs whose digests begin alike. The damaged ones go to `aside`.
absl::Status PackFolder(const Path& folder, const Path& aside,
                        PackStore& blobs) {
  PackWriter writer(blobs);
  std::vector<Path> packed;
  int64_t bytes = 0;
  const auto commit = [&] {
    RETURN_IF_ERROR(writer.Commit());
    for (const Path& path : std::exchange(packed, {}))
      RETURN_IF_ERROR(RemoveTree(path));
    bytes = 0;
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(folder));
  for (const std::string& name : names) {
    const Path path = folder / name;
    if (IsDigest(name) && !blobs.Contains(name)) {
      ASSIGN_OR_RETURN(const HashedBlob blob, writer.AddFile(path));
      bytes += blob.size_bytes;
      if (blob.digest == name) packed.push_back(path);
    } else if (IsDigest(name)) {
      packed.push_back(path);
    }
    if (packed.empty() || packed.back() != path) {
      LOG(WARNING) << "The blob " << name << " is damaged, and is moved to "
                   << aside.native();
      RETURN_IF_ERROR(MakeDirectories(aside));
      if (rename(path.c_str(), (aside / name).c_str()) != 0)
        return ErrnoError("move", path.native());
    }
    if (bytes >= kBytesPerRound) RETURN_IF_ERROR(commit());
  }
  return commit();
}

absl::Status PackStoreFolder(const Path& root, const Path& aside,
                             PackStore& blobs) {
  ASSIGN_OR_RETURN(std::vector<std::string> names, ListDirectory(root));
  std::erase_if(names,
                [](const std::string& name) { return name.size() != 2; });
  std::atomic<size_t> next = 0;
  return RunInParallel(std::min(kPackingThreads, names.size()), [&] {
    for (size_t place = 0; (place = next++) < names.size();) {
      LOG_EVERY_N_SEC(INFO, 10) << "Packing the blobs of an earlier release: "
                                << (root / names[place]).native();
      RETURN_IF_ERROR(PackFolder(root / names[place], aside, blobs));
    }
    return absl::OkStatus();
  });
}

}  // namespace

absl::Status PackLooseBlobs(const StateLayout& layout, PackStore& blobs,
                            Catalog& catalog) {
  const Path loose = layout.root / "blobs";
  const Path saves = layout.root / "checkpoints";
  const Path aside = layout.root / kDamagedFolder;
  if (!Exists(loose) && !Exists(saves)) return absl::OkStatus();
  for (const std::string& name : NamesIn(layout.Logs())) {
    if (name.ends_with(".0"))
      RETURN_IF_ERROR(
          TakeProperties(layout.Logs() / name, "pin-", kPinPrefix, catalog));
  }
  if (Exists(loose)) RETURN_IF_ERROR(PackStoreFolder(loose, aside, blobs));
  if (Exists(saves)) {
    ASSIGN_OR_RETURN(const std::vector<std::string> jobs, ListDirectory(saves));
    for (const std::string& job : jobs) {
      RETURN_IF_ERROR(TakeProperties(saves / job, "outputs-",
                                     SaveStore::kOutputsPrefix, catalog));
      RETURN_IF_ERROR(PackStoreFolder(saves / job, aside, blobs));
    }
  }
  RETURN_IF_ERROR(RemoveTree(saves));
  return RemoveTree(loose);
}

}  // namespace muster::scheduler
