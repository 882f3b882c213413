#include "scheduler/api/folders.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/manifest.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/sweeps/trial_results.h"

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

}  // namespace

absl::StatusOr<Folder> ReadFolder(const BlobStore& blobs,
                                  const std::string& digest) {
  Folder folder = {.blobs = blobs};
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

absl::Status SendFolder(const Backend& backend, const Folder& folder,
                        std::string_view path, std::string_view lacks,
                        PartSender sender) {
  bool found = path.empty();
  for (const v1::FileEntry& entry : BeginningWith(folder, path)) {
    if (!path.empty() && !IsWithin(entry.path(), path)) continue;
    found = true;
    RETURN_IF_ERROR(
        backend.files.AfterRead(sender.AddStored(entry, folder.blobs)));
  }
  return found ? sender.Flush() : NoSuchPath(folder, path, lacks);
}

absl::StatusOr<Job> RequireProducer(const Backend& backend, int64_t id) {
  ASSIGN_OR_RETURN(const Job job, RequireJob(backend, id));
  if (!job.spec->sweep) return RequireSingleJob(backend, id);
  ASSIGN_OR_RETURN(std::optional<BestTrial> best,
                   backend.best_trials.Find(job));
  if (best) return std::move(best->job);
  return absl::FailedPreconditionError(absl::StrCat(
      "the sweep ", id,
      " has no best trial, since none has reported a finite '",
      Printable(job.spec->sweep->metric), "' without failing; `muster compare ",
      id, "` shows what they reported"));
}

absl::StatusOr<Folder> OutputsOf(const Backend& backend, const Job& job,
                                 int attempt_number) {
  const int64_t id = Number(job.id);
  if (attempt_number < 0 || attempt_number > std::ssize(job.attempts))
    return absl::NotFoundError(absl::StrCat(
        "job ", id, " has no attempt ", attempt_number, "; it has had ",
        Count(std::ssize(job.attempts), "attempt")));
  if (attempt_number == 0 ? !job.end_time
                          : !job.attempts[attempt_number - 1].end_time) {
    return absl::FailedPreconditionError(
        absl::StrCat("job ", id,
                     " has not ended, and its outputs are stored when it does; "
                     "`muster wait ",
                     id, "` waits for that"));
  }
  Folder folder = {.blobs = backend.files.blobs()};
  const auto has_run = [](const Task& task) {
    return !task.status.outputs_digest.empty();
  };
  for (const Attempt& attempt : std::views::reverse(job.attempts)) {
    if (attempt_number == 0 ? !attempt.start_time &&
                                  std::ranges::none_of(attempt.tasks, has_run)
                            : attempt.number != attempt_number)
      continue;
    ASSIGN_OR_RETURN(folder.entries, backend.files.Outputs(attempt));
    break;
  }
  return folder;
}

absl::StatusOr<std::string> OutputsAsInput(const Backend& backend, int64_t id,
                                           std::string_view path) {
  ASSIGN_OR_RETURN(const Job job, RequireProducer(backend, id));
  ASSIGN_OR_RETURN(const Folder outputs, OutputsOf(backend, job, 0));
  std::vector<v1::FileEntry> entries;
  bool found = path.empty();
  for (v1::FileEntry entry : outputs.entries) {
    if (!path.empty() && !IsWithin(entry.path(), path)) continue;
    found = true;
    if (entry.path() == path && entry.kind() == v1::FILE_KIND_DIRECTORY)
      continue;
    if (!path.empty())
      entry.set_path(entry.path().substr(
          entry.path() == path ? path.rfind('/') + 1 : path.size() + 1));
    entries.push_back(std::move(entry));
  }
  if (!found)
    return NoSuchPath(outputs, path,
                      absl::StrCat("job ", Number(job.id), " left"));
  return backend.files.AddManifest(std::move(entries));
}

}  // namespace muster::scheduler
