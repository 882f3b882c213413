#include "scheduler/api/folders.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <span>
#include <utility>

#include "absl/strings/strip.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/blob_reader.h"
#include "common/files/entries.h"
#include "common/files/manifest.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/blobs/outputs.h"

namespace muster::scheduler {
namespace {

std::span<const v1::FileEntry> BeginningWith(const Folder& folder,
                                             std::string_view prefix) {
  return std::ranges::equal_range(
      folder.entries, prefix, {}, [&](const v1::FileEntry& entry) {
        return std::string_view(entry.path()).substr(0, prefix.size());
      });
}

absl::Status NoSuchPath(const Folder& folder, std::string_view path,
                        std::string_view lacks) {
  std::vector<std::string> paths;
  paths.reserve(folder.entries.size());
  for (const v1::FileEntry& entry : folder.entries)
    paths.push_back(Printable(entry.path()));
  if (paths.empty())
    return absl::NotFoundError(absl::StrCat(
        lacks, " no files at all, and so no '", Printable(path), "'"));
  return absl::NotFoundError(absl::StrCat(lacks, " no '", Printable(path),
                                          "', only ", ListSome(paths, 10)));
}

Folder ToFolder(Entries entries) {
  Folder folder;
  folder.entries.reserve(entries.size());
  for (auto& [path, entry] : entries)
    folder.entries.push_back(std::move(entry));
  return folder;
}

absl::StatusOr<Folder> SavedOutputsOf(JobFiles& files, const Job& job) {
  if (!job.save) return Folder();
  const Save& save = *job.save;
  std::vector<NodeFiles> nodes;
  for (const std::string& part : save.parts) {
    const int rank = static_cast<int>(nodes.size());
    const Task* task = save.job == job.id
                           ? job.FindTask({job.id, save.attempt, rank})
                           : nullptr;
    ASSIGN_OR_RETURN(const Entries saved, ReadEntries(files.blobs(), part));
    nodes.push_back({task != nullptr ? task->allocation.node
                                     : absl::StrCat("node-rank-", rank),
                     OutputsIn(saved, job)});
  }
  return ToFolder(MergeNodes(nodes));
}

}  // namespace

absl::StatusOr<Entries> ReadEntries(const BlobReader& blobs,
                                    const std::string& digest) {
  if (digest.empty()) return Entries();
  ASSIGN_OR_RETURN(const v1::Manifest manifest, blobs.ReadManifest(digest));
  return ToEntries(manifest);
}

absl::StatusOr<Folder> ReadFolder(const BlobReader& blobs,
                                  const std::string& digest) {
  Folder folder;
  if (digest.empty()) return folder;
  ASSIGN_OR_RETURN(v1::Manifest manifest, blobs.ReadManifest(digest));
  folder.entries.reserve(manifest.entries_size());
  std::ranges::move(*manifest.mutable_entries(),
                    std::back_inserter(folder.entries));
  return folder;
}

std::vector<v1::FileEntry> ChildrenOf(const Folder& folder,
                                      std::string_view path) {
  const std::string prefix =
      path.empty() ? "" : absl::StrCat(absl::StripSuffix(path, "/"), "/");
  std::map<std::string_view, v1::FileEntry> by_path;
  for (const v1::FileEntry& entry : BeginningWith(folder, prefix)) {
    const std::string_view own =
        std::string_view(entry.path())
            .substr(0, entry.path().find('/', prefix.size()));
    v1::FileEntry& child = by_path[own];
    if (own == entry.path()) {
      child = entry;
      continue;
    }
    child.set_path(own);
    child.set_kind(v1::FILE_KIND_DIRECTORY);
    child.set_size_bytes(child.size_bytes() + entry.size_bytes());
  }
  std::vector<v1::FileEntry> children;
  children.reserve(by_path.size());
  for (auto& [own, child] : by_path) children.push_back(std::move(child));
  return children;
}

absl::Status SendFolder(JobFiles& files, const Folder& folder,
                        std::string_view path, std::string_view lacks,
                        PartSender sender) {
  bool found = path.empty();
  for (const v1::FileEntry& entry : BeginningWith(folder, path)) {
    if (!path.empty() && !IsWithin(entry.path(), path)) continue;
    found = true;
    RETURN_IF_ERROR(files.AfterRead(sender.AddStored(entry, files.blobs())));
  }
  return found ? sender.Flush() : NoSuchPath(folder, path, lacks);
}

absl::StatusOr<Job> RequireProducer(Store& store, BestTrials& best_trials,
                                    int64_t id) {
  ASSIGN_OR_RETURN(const Job job, RequireJob(store, id));
  if (!job.spec->IsSweep()) return RequireSingleJob(store, id);
  ASSIGN_OR_RETURN(std::optional<BestTrial> best, best_trials.Find(job));
  if (best) return std::move(best->job);
  return absl::FailedPreconditionError(absl::StrCat(
      "the sweep ", id,
      " has no best trial, since none has reported a finite '",
      Printable(job.spec->sweep().metric()),
      "' without failing; `muster compare ", id, "` shows what they reported"));
}

absl::StatusOr<Folder> OutputsOf(JobFiles& files, SaveStore& saves,
                                 const Job& job, int attempt_number) {
  RETURN_IF_ERROR(CheckHasAttempt(job, attempt_number));
  const auto has_run = [](const Task& task) {
    return !task.status.outputs_digest.empty();
  };
  const auto newest_first = std::views::reverse(job.attempts);
  const auto attempt =
      std::ranges::find_if(newest_first, [&](const Attempt& each) {
        return attempt_number == 0
                   ? each.start_time || std::ranges::any_of(each.tasks, has_run)
                   : each.number == attempt_number;
      });
  if (attempt == newest_first.end() || (attempt_number == 0 && !job.end_time))
    return SavedOutputsOf(files, job);
  ASSIGN_OR_RETURN(const std::vector<std::string> digests,
                   saves.OutputDigests(job.id, *attempt));
  std::vector<NodeFiles> nodes;
  bool is_whole = true;
  for (const Task& task : attempt->tasks) {
    const std::string& digest = digests[nodes.size()];
    is_whole &=
        !digest.empty() || (task.IsFinished() && !task.status.incomplete);
    ASSIGN_OR_RETURN(Entries entries, ReadEntries(files.blobs(), digest));
    nodes.push_back({task.allocation.node, std::move(entries)});
  }
  Folder left = ToFolder(MergeNodes(nodes));
  // What a node has not handed in is in the last save, if that is of its time.
  const bool has_save =
      job.save &&
      (attempt->number == std::ssize(job.attempts) ||
       (job.save->job == job.id && job.save->attempt == attempt->number));
  return !is_whole && has_save && (attempt_number == 0 || left.entries.empty())
             ? SavedOutputsOf(files, job)
             : left;
}

absl::StatusOr<std::string> PublishFolder(const JobStorage& storage,
                                          const Entries& entries,
                                          const std::string& owner) {
  ASSIGN_OR_RETURN(const std::string digest,
                   storage.files.AddFolder(ToManifest(entries)));
  if (!storage.access_store.FindUser(owner)) return digest;
  std::map<std::string, int64_t> sizes = {
      {digest, storage.files.blobs().SizeOf(digest).value_or(0)}};
  for (const auto& [path, entry] : entries) {
    if (!entry.digest().empty()) sizes[entry.digest()] = entry.size_bytes();
  }
  std::vector<Upload> uploads;
  uploads.reserve(sizes.size());
  for (const auto& [blob, bytes] : sizes)
    uploads.push_back({owner, blob, bytes});
  RETURN_IF_ERROR(storage.uploads.Add(std::move(uploads)));
  return digest;
}

absl::StatusOr<std::string> OutputsAsInput(const JobStorage& storage,
                                           int64_t id, std::string_view path,
                                           const std::string& reader,
                                           const std::string& payer) {
  const SaveStore::Pin pin(storage.saves);
  ASSIGN_OR_RETURN(const Job job,
                   RequireProducer(storage.store, storage.best_trials, id));
  ASSIGN_OR_RETURN(const Folder outputs,
                   OutputsOf(storage.files, storage.saves, job, 0));
  Entries entries;
  bool found = path.empty();
  for (v1::FileEntry entry : outputs.entries) {
    if (!path.empty() && !IsWithin(entry.path(), path)) continue;
    if (entry.holds_secret() && reader != job.owner) {
      // Whoever makes a data set is told what it lacks. A job could not be.
      if (reader.empty() && entry.path() != path) continue;
      return absl::FailedPreconditionError(absl::StrCat(
          "'", Printable(entry.path()), "' holds a secret of job ", id,
          ", so only its owner's jobs can take it; name another part, as job:",
          id, "/PATH"));
    }
    found = true;
    if (entry.path() == path && entry.kind() == v1::FILE_KIND_DIRECTORY)
      continue;
    if (!path.empty())
      entry.set_path(entry.path().substr(
          entry.path() == path ? path.rfind('/') + 1 : path.size() + 1));
    entries.emplace(entry.path(), entry);
  }
  if (!found) return NoSuchPath(outputs, path, DescribeLack(job));
  return PublishFolder(storage, entries, payer);
}

std::string DescribeLack(const Job& job) {
  return absl::StrCat("job ", Number(job.id),
                      job.end_time ? " left" : " has saved");
}

}  // namespace muster::scheduler
