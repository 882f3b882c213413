#include <cstdint>
#include <optional>
#include <ranges>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/manifest.h"
#include "scheduler/api/folders.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/part_sender.h"
#include "scheduler/api/rights.h"
#include "scheduler/api/stream.h"
#include "scheduler/auth/caller.h"
#include "scheduler/blobs/save_store.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/retention/stored_job.h"

namespace muster::scheduler {
namespace {

absl::StatusOr<Job> RequireKept(const JobStorage& storage, int64_t id) {
  ASSIGN_OR_RETURN(const Job job,
                   RequireProducer(storage.store, storage.best_trials, id));
  RETURN_IF_ERROR(CheckNotExpired(storage.store, storage.catalog, job));
  return job;
}

absl::StatusOr<Folder> CodeOf(const JobStorage& storage, int64_t id) {
  ASSIGN_OR_RETURN(const Job job, RequireJob(storage.store, id));
  RETURN_IF_ERROR(CheckNotExpired(storage.store, storage.catalog, job));
  if (job.spec->message.in_place_directory().empty())
    return ReadFolder(storage.files.blobs(), job.spec->message.code_digest());
  return absl::FailedPreconditionError(
      absl::StrCat("job ", id, " has no snapshot, since it ran in place, in ",
                   job.spec->message.in_place_directory()));
}

absl::StatusOr<Folder> CheckpointOf(const JobStorage& storage, int64_t id,
                                    std::string_view path) {
  ASSIGN_OR_RETURN(const Job job, RequireSingleJob(storage.store, id));
  RETURN_IF_ERROR(CheckNotExpired(storage.store, storage.catalog, job));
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
  return ReadFolder(storage.files.blobs(), last.digest);
}

// Takes out the files that hold a secret, and tells the reader of them.
absl::Status Withhold(const v1::ReadOutputsRequest& request, Folder& folder,
                      const Stream<v1::ReadOutputsResponse>& stream) {
  constexpr int kMostNamed = 100;
  v1::ReadOutputsResponse notice;
  for (const v1::FileEntry& entry : folder.entries) {
    if (!entry.holds_secret()) continue;
    if (entry.path() == request.path())
      return absl::PermissionDeniedError(absl::StrCat(
          "'", Printable(entry.path()), "' holds a secret of job ",
          request.id(), ", so only its owner and admins can read it"));
    if (notice.withheld_size() < kMostNamed &&
        (request.path().empty() || IsWithin(entry.path(), request.path())))
      notice.add_withheld(entry.path());
  }
  std::erase_if(folder.entries, [](const v1::FileEntry& entry) {
    return entry.holds_secret();
  });
  return notice.withheld().empty() ? absl::OkStatus() : stream.Send(notice);
}

}  // namespace

absl::StatusOr<v1::ListOutputsResponse> ListOutputs(
    const JobStorage& storage, const Caller& caller,
    const v1::ListOutputsRequest& request) {
  const SaveStore::Pin pin(storage.saves);
  ASSIGN_OR_RETURN(const Job job, RequireKept(storage, request.id()));
  ASSIGN_OR_RETURN(Folder outputs, OutputsOf(storage.files, storage.saves, job,
                                             request.attempt()));
  for (v1::FileEntry& entry : outputs.entries) {
    if (entry.holds_secret() && !caller.MayChange(job.owner))
      entry.clear_digest();
  }
  v1::ListOutputsResponse response;
  RETURN_IF_ERROR(PageOfFiles(request, outputs, response));
  return response;
}

absl::Status ReadOutputs(const JobStorage& storage, const Caller& caller,
                         const v1::ReadOutputsRequest& request,
                         const Stream<v1::ReadOutputsResponse>& stream) {
  const auto send = [&](absl::StatusOr<Folder> folder, std::string_view lacks) {
    RETURN_IF_ERROR(folder.status());
    if (!CheckMayChange(storage.store, caller, request.id()).ok())
      RETURN_IF_ERROR(Withhold(request, *folder, stream));
    return SendFolder(storage.files, *folder, request.path(), lacks,
                      PartSender(stream, request.takes_urls()));
  };
  if (request.code())
    return send(CodeOf(storage, request.id()),
                absl::StrCat("job ", request.id(), " brought"));
  if (request.checkpoint()) {
    const SaveStore::Pin pin(storage.saves, JobId{request.id()});
    return send(CheckpointOf(storage, request.id(), request.path()),
                absl::StrCat("job ", request.id(), " left"));
  }
  // Which job to pin is known only once it has been read.
  std::optional<SaveStore::Pin> pin_of_all(std::in_place, storage.saves);
  ASSIGN_OR_RETURN(const Job job, RequireKept(storage, request.id()));
  const SaveStore::Pin pin(storage.saves, job.id);
  pin_of_all.reset();
  if (!job.end_time && !job.save && request.attempt() == 0)
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", Number(job.id),
        " has not ended, and has saved no files yet; `muster wait ",
        request.id(), "` waits for its end"));
  return send(OutputsOf(storage.files, storage.saves, job, request.attempt()),
              DescribeLack(job));
}

}  // namespace muster::scheduler
