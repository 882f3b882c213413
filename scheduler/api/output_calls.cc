#include <ranges>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/manifest.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/paging.h"
#include "scheduler/api/part_sender.h"

namespace muster::scheduler {
namespace {

struct Folder {
  std::vector<v1::FileEntry> entries;
  BlobStore blobs;
};

absl::StatusOr<Folder> OutputsOf(const Backend& backend, int64_t id,
                                 int number) {
  ASSIGN_OR_RETURN(const Job job, RequireSingleJob(backend, id));
  if (number < 0 || number > std::ssize(job.attempts))
    return absl::NotFoundError(
        absl::StrCat("job ", id, " has no attempt ", number, "; it has had ",
                     Count(std::ssize(job.attempts), "attempt")));
  if (number == 0 ? !job.end_time : !job.attempts[number - 1].end_time) {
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
    if (number == 0 ? !attempt.start_time &&
                          std::ranges::none_of(attempt.tasks, has_run)
                    : attempt.number != number)
      continue;
    ASSIGN_OR_RETURN(folder.entries, backend.files.Outputs(attempt));
    break;
  }
  return folder;
}

absl::StatusOr<Folder> CheckpointOf(const Backend& backend, int64_t id,
                                    std::string_view path) {
  ASSIGN_OR_RETURN(const Job job, RequireSingleJob(backend, id));
  if (job.checkpoints.empty())
    return absl::FailedPreconditionError(
        absl::StrCat("job ", id, " has committed no checkpoint"));
  const auto newest_first = std::views::reverse(job.checkpoints);
  const auto named =
      std::ranges::find_if(newest_first, [&](const Checkpoint& checkpoint) {
        return IsWithin(path, checkpoint.name);
      });
  const Checkpoint& last =
      named == newest_first.end() ? job.checkpoints.back() : *named;
  const BlobStore blobs = backend.checkpoints.BlobsOf(last.task.job);
  ASSIGN_OR_RETURN(const v1::Manifest manifest,
                   blobs.ReadManifest(last.digest));
  return Folder{{manifest.entries().begin(), manifest.entries().end()}, blobs};
}

absl::Status NoSuchOutput(const v1::ReadOutputsRequest& request,
                          const std::vector<v1::FileEntry>& entries) {
  std::vector<std::string> paths;
  paths.reserve(entries.size());
  for (const v1::FileEntry& entry : entries)
    paths.push_back(Printable(entry.path()));
  return absl::NotFoundError(absl::StrCat(
      "job ", request.id(), " left no '", Printable(request.path()),
      "'; it left ", paths.empty() ? "no files" : ListSome(paths, 10)));
}

}  // namespace

absl::StatusOr<v1::ListOutputsResponse> ListOutputs(
    const Backend& backend, const v1::ListOutputsRequest& request) {
  ASSIGN_OR_RETURN(const int size, PageSize(request));
  ASSIGN_OR_RETURN(int64_t next, PageStart(request, 0));
  ASSIGN_OR_RETURN(const Folder outputs,
                   OutputsOf(backend, request.id(), request.attempt()));
  const std::vector<v1::FileEntry>& entries = outputs.entries;
  v1::ListOutputsResponse response;
  for (size_t bytes = 0; next < std::ssize(entries) &&
                         response.entries_size() < size && bytes < kMiB;
       ++next) {
    bytes += (*response.add_entries() = entries[next]).ByteSizeLong();
  }
  if (next < std::ssize(entries))
    response.set_next_page_token(absl::StrCat(next));
  return response;
}

absl::Status ReadOutputs(const Backend& backend,
                         const v1::ReadOutputsRequest& request,
                         const Stream<v1::ReadOutputsResponse>& stream) {
  std::optional<CheckpointStore::Pin> pin;
  if (request.checkpoint())
    pin.emplace(backend.checkpoints, JobId{request.id()});
  ASSIGN_OR_RETURN(const Folder folder,
                   request.checkpoint()
                       ? CheckpointOf(backend, request.id(), request.path())
                       : OutputsOf(backend, request.id(), request.attempt()));
  PartSender sender(stream);
  bool found = request.path().empty();
  for (const v1::FileEntry& entry : folder.entries) {
    if (!request.path().empty() && !IsWithin(entry.path(), request.path()))
      continue;
    found = true;
    RETURN_IF_ERROR(sender.Add(entry, folder.blobs.PathOf(entry.digest())));
  }
  return found ? sender.Flush() : NoSuchOutput(request, folder.entries);
}

}  // namespace muster::scheduler
