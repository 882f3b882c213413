#include "scheduler/retention/log_archive.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/clock.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/base/units.h"
#include "common/files/chunks.h"
#include "common/files/manifest.h"
#include "scheduler/blobs/pack_writer.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {
namespace {

constexpr absl::Duration kTendingInterval = absl::Minutes(10);
constexpr absl::Duration kLifeOfCachedLog = absl::Hours(24);

// `path` is below the root, as 12.1/rank-0 is.
LogKind KindOfLog(std::string_view path) {
  return absl::StrContains(path, "/rank-") ? LogKind::kOutput
                                           : LogKind::kMetrics;
}

// Without the indices of events, which can be made again.
void AddFilesBelow(const Path& folder, std::vector<Path>& files) {
  WalkTree(folder, [&](const LocalFile& file) {
    if (file.path.ends_with(".index") || file.path.ends_with(".draft"))
      return Walk::kSkipFolder;
    if (file.IsRegular()) files.emplace_back(file.source);
    return Walk::kContinue;
  });
}

}  // namespace

absl::Status LogArchive::Keep(TaskId task, std::span<const Path> logs) {
  if (files_.blobs().signer() == nullptr) return absl::OkStatus();
  std::vector<Path> files;
  for (const Path& log : logs) {
    if (Exists(log)) files.push_back(log);
    AddFilesBelow(log.native() + ".tail", files);
  }
  return Add(task.job, absl::StrCat(task.attempt, ".", task.node_rank), files);
}

absl::Status LogArchive::Add(JobId job, const std::string& name,
                             const std::vector<Path>& files) {
  // First without the guard, for which submissions would wait.
  absl::StatusOr<std::map<LogKind, Entries>> entries = Upload(files);
  if (!absl::IsNotFound(entries.status())) RETURN_IF_ERROR(entries.status());
  const JobFiles::CollectionGuard collection_guard(files_);
  const auto claim = [this](const auto& some) {
    return std::ranges::all_of(some.second, [this](const auto& entry) {
      return files_.blobs().Claim(entry.second.digest());
    });
  };
  if (!entries.ok() || !std::ranges::all_of(*entries, claim))
    entries = Upload(files);
  RETURN_IF_ERROR(entries.status());
  std::vector<Property> properties;
  properties.reserve(entries->size());
  for (const auto& [kind, some] : *entries)
    properties.push_back({job, absl::StrCat(PrefixOf(kind), name),
                          ToManifest(some).SerializeAsString()});
  return catalog_.PutProperties(properties);
}

absl::StatusOr<std::map<LogKind, Entries>> LogArchive::Upload(
    const std::vector<Path>& files) const {
  PackWriter writer(files_.blobs());
  std::map<LogKind, Entries> entries;
  for (const Path& file : files) {
    ASSIGN_OR_RETURN(const HashedBlob blob, writer.AddFile(file));
    const std::string path = file.lexically_relative(root_);
    v1::FileEntry& entry = entries[KindOfLog(path)][path];
    entry.set_path(path);
    entry.set_kind(v1::FILE_KIND_REGULAR);
    entry.set_size_bytes(blob.size_bytes);
    entry.set_digest(blob.digest);
  }
  RETURN_IF_ERROR(writer.Commit());
  return entries;
}

absl::StatusOr<Entries> LogArchive::Archived(JobId job, LogKind kind) const {
  ASSIGN_OR_RETURN(const std::vector<Property> properties,
                   catalog_.ListProperties(job, PrefixOf(kind), ""));
  Entries entries;
  for (const Property& property : properties) {
    ASSIGN_OR_RETURN(const v1::Manifest manifest,
                     ParseManifest(*property.value));
    for (const v1::FileEntry& entry : manifest.entries()) {
      v1::FileEntry& longest = entries[entry.path()];
      if (entry.size_bytes() >= longest.size_bytes()) longest = entry;
    }
  }
  return entries;
}

absl::Status LogArchive::WriteBack(const v1::FileEntry& entry) const {
  const Path path = root_ / entry.path();
  const Path draft = path.native() + ".draft";
  RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
  ASSIGN_OR_RETURN(const UniqueFd file,
                   Open(draft, O_WRONLY | O_CREAT | O_TRUNC));
  const absl::Cleanup remove_draft = [&] { RemoveTree(draft).IgnoreError(); };
  RETURN_IF_ERROR(files_.blobs().Read(
      entry.digest(), [&](const std::string& piece, bool /*last*/) {
        return WriteAll(file.get(), piece, draft);
      }));
  RETURN_IF_ERROR(Sync(draft));
  return rename(draft.c_str(), path.c_str()) == 0
             ? absl::OkStatus()
             : ErrnoError("replace", path.native());
}

absl::Status LogArchive::Restore(JobId job, LogKind kind) {
  const absl::MutexLock job_lock(LockOf(job));
  mutex_.lock();
  const bool is_whole = restored_.contains({job, kind});
  mutex_.unlock();
  if (!is_whole) {
    ASSIGN_OR_RETURN(const Entries entries, Archived(job, kind));
    // A scheduler that has led before may have the start of a log.
    for (const auto& [path, entry] : entries) {
      if (SizeOrZero(root_ / path) < entry.size_bytes())
        RETURN_IF_ERROR(At(absl::StrCat("the log ", path), WriteBack(entry)));
    }
  }
  const absl::MutexLock lock(mutex_);
  restored_[{job, kind}] = SteadyNow();
  return absl::OkStatus();
}

absl::Status LogArchive::Tend(const LocalFile& folder) {
  const bool is_old =
      absl::Now() - absl::FromUnixNanos(folder.modified_ns) > kLifeOfCachedLog;
  const int64_t state = is_old ? -folder.modified_ns : folder.modified_ns;
  if (tended_[folder.path] == state) return absl::OkStatus();
  const JobId id{
      ParseInteger(folder.path.substr(0, folder.path.find('.')), 1, INT64_MAX)
          .value_or(0)};
  ASSIGN_OR_RETURN(const std::optional<Job> job, store_.FindJob(id));
  if (!job || !job->end_time) return absl::OkStatus();
  ASSIGN_OR_RETURN(Entries archived, Archived(id, LogKind::kOutput));
  ASSIGN_OR_RETURN(Entries metrics, Archived(id, LogKind::kMetrics));
  archived.merge(metrics);
  std::vector<Path> files;
  AddFilesBelow(folder.source, files);
  std::erase_if(files, [&](const Path& file) {
    return SizeOrZero(file) <=
           archived[file.lexically_relative(root_)].size_bytes();
  });
  if (!files.empty()) RETURN_IF_ERROR(Add(id, RandomHex(8), files));
  if (is_old) {
    const absl::MutexLock job_lock(LockOf(id));
    const absl::MutexLock lock(mutex_);
    const auto read = restored_.find({id, LogKind::kOutput});
    if (read != restored_.end() &&
        SteadyNow() - read->second < kLifeOfCachedLog)
      return absl::OkStatus();
    restored_.erase({id, LogKind::kOutput});
    for (const std::string& name : NamesIn(folder.source)) {
      if (name.starts_with("rank-"))
        RETURN_IF_ERROR(RemoveTree(Path(folder.source) / name));
    }
  }
  tended_[folder.path] = state;
  return absl::OkStatus();
}

void LogArchive::StartTending() {
  std::thread([this] {
    for (bool is_first = true;; absl::SleepFor(kTendingInterval)) {
      absl::Status status;
      WalkTree(root_, [&](const LocalFile& folder) {
        status.Update(Tend(folder));
        return absl::IsUnavailable(status) ? Walk::kStop : Walk::kSkipFolder;
      });
      LOG_IF(WARNING, !status.ok())
          << "Some logs are not in the bucket yet: " << status.message();
      LOG_IF(INFO, status.ok() && std::exchange(is_first, false))
          << "All ended jobs' logs are in the bucket";
    }
  }).detach();
}

}  // namespace muster::scheduler
