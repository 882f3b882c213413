#include <ranges>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/manifest.h"
#include "scheduler/api/folders.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/part_sender.h"

namespace muster::scheduler {
namespace {

absl::StatusOr<Folder> KeptOutputsOf(const Backend& backend, int64_t id,
                                     int attempt) {
  ASSIGN_OR_RETURN(const Job job, RequireProducer(backend, id));
  RETURN_IF_ERROR(CheckNotExpired(backend.store, backend.catalog, job));
  return OutputsOf(backend, job, attempt);
}

absl::StatusOr<Folder> CodeOf(const Backend& backend, int64_t id) {
  ASSIGN_OR_RETURN(const Job job, RequireJob(backend, id));
  RETURN_IF_ERROR(CheckNotExpired(backend.store, backend.catalog, job));
  if (job.spec->in_place_directory.empty())
    return ReadFolder(backend.files.blobs(), job.spec->code_digest);
  return absl::FailedPreconditionError(
      absl::StrCat("job ", id, " has no snapshot, since it ran in place, in ",
                   job.spec->in_place_directory));
}

absl::StatusOr<Folder> CheckpointOf(const Backend& backend, int64_t id,
                                    std::string_view path) {
  ASSIGN_OR_RETURN(const Job job, RequireSingleJob(backend, id));
  RETURN_IF_ERROR(CheckNotExpired(backend.store, backend.catalog, job));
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
  return ReadFolder(backend.checkpoints.BlobsOf(last.task.job), last.digest);
}

}  // namespace

absl::StatusOr<v1::ListOutputsResponse> ListOutputs(
    const Backend& backend, const v1::ListOutputsRequest& request) {
  ASSIGN_OR_RETURN(const Folder outputs,
                   KeptOutputsOf(backend, request.id(), request.attempt()));
  v1::ListOutputsResponse response;
  RETURN_IF_ERROR(PageOfFiles(request, outputs, response));
  return response;
}

absl::Status ReadOutputs(const Backend& backend,
                         const v1::ReadOutputsRequest& request,
                         const Stream<v1::ReadOutputsResponse>& stream) {
  std::optional<CheckpointStore::Pin> pin;
  absl::StatusOr<Folder> folder;
  if (request.code()) {
    folder = CodeOf(backend, request.id());
  } else if (request.checkpoint()) {
    pin.emplace(backend.checkpoints, JobId{request.id()});
    folder = CheckpointOf(backend, request.id(), request.path());
  } else {
    folder = KeptOutputsOf(backend, request.id(), request.attempt());
  }
  RETURN_IF_ERROR(folder.status());
  return SendFolder(
      backend, *folder, request.path(),
      absl::StrCat("job ", request.id(), request.code() ? " brought" : " left"),
      PartSender(stream));
}

}  // namespace muster::scheduler
