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

absl::StatusOr<Job> RequireKept(const Backend& backend, int64_t id) {
  ASSIGN_OR_RETURN(const Job job, RequireProducer(backend, id));
  RETURN_IF_ERROR(CheckNotExpired(backend.store, backend.catalog, job));
  return job;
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
  return ReadFolder(backend.saves.BlobsOf(last.task.job), last.digest);
}

}  // namespace

absl::StatusOr<v1::ListOutputsResponse> ListOutputs(
    const Backend& backend, const v1::ListOutputsRequest& request) {
  const SaveStore::Pin pin(backend.saves);
  ASSIGN_OR_RETURN(const Job job, RequireKept(backend, request.id()));
  ASSIGN_OR_RETURN(const Folder outputs,
                   OutputsOf(backend, job, request.attempt()));
  v1::ListOutputsResponse response;
  RETURN_IF_ERROR(PageOfFiles(request, outputs, response));
  return response;
}

absl::Status ReadOutputs(const Backend& backend,
                         const v1::ReadOutputsRequest& request,
                         const Stream<v1::ReadOutputsResponse>& stream) {
  const auto send = [&](const absl::StatusOr<Folder>& folder,
                        std::string_view lacks) {
    RETURN_IF_ERROR(folder.status());
    return SendFolder(backend, *folder, request.path(), lacks,
                      PartSender(stream));
  };
  if (request.code())
    return send(CodeOf(backend, request.id()),
                absl::StrCat("job ", request.id(), " brought"));
  if (request.checkpoint()) {
    const SaveStore::Pin pin(backend.saves, JobId{request.id()});
    return send(CheckpointOf(backend, request.id(), request.path()),
                absl::StrCat("job ", request.id(), " left"));
  }
  // Which job to pin is known only once it has been read.
  std::optional<SaveStore::Pin> pin_of_all(std::in_place, backend.saves);
  ASSIGN_OR_RETURN(const Job job, RequireKept(backend, request.id()));
  const SaveStore::Pin pin(backend.saves, job.id);
  pin_of_all.reset();
  if (!job.end_time && !job.save && request.attempt() == 0)
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", Number(job.id),
        " has not ended, and has saved no files yet; `muster wait ",
        request.id(), "` waits for its end"));
  return send(OutputsOf(backend, job, request.attempt()), DescribeLack(job));
}

}  // namespace muster::scheduler
