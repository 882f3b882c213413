// muster.v1.BlobService.

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/blob_writer.h"
#include "common/rpc/connection.h"
#include "muster/v1/blob_service.grpc.pb.h"
#include "scheduler/api/call.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/services.h"
#include "scheduler/auth/caller.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/core/ids.h"
#include "scheduler/retention/collector.h"

namespace muster::scheduler {
namespace {

using grpc::ServerContext;

class BlobService final : public v1::BlobService::Service {
 public:
  BlobService(const Authenticator& auth, const JobStorage& storage)
      : auth_(auth), storage_(storage) {}

  grpc::Status FindMissingBlobs(
      ServerContext* context, const v1::FindMissingBlobsRequest* request,
      v1::FindMissingBlobsResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(const Target target, TargetOf(caller, *context));
      return FindMissing(target, *request, *response);
    });
  }

  grpc::Status UploadBlobs(ServerContext* context,
                           grpc::ServerReader<v1::UploadBlobsRequest>* reader,
                           v1::UploadBlobsResponse* /*response*/) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(const Target target, TargetOf(caller, *context));
      Arrivals arrivals = {.current = {.owner = target.owner}};
      absl::Status status = Receive(target, *context, *reader, arrivals);
      // Also after a break, so that these need not be sent again.
      status.Update(storage_.uploads.Add(std::move(arrivals.whole)));
      if (!target.owner.empty()) {
        arrivals.current.bytes =
            BlobWriter::ResumeOffset(target.blobs, arrivals.current.digest);
        storage_.uploads.Release(arrivals.reserved_bytes, arrivals.current);
      }
      return status;
    });
  }

 private:
  struct Target {
    BlobStore blobs;
    std::optional<Job> job;  // Whose saves these are.
    // On a team's cluster: the user who sends them.
    std::string owner;
  };

  struct Arrivals {
    std::vector<Upload> whole;
    Upload current;  // Without a digest between blobs.
    int64_t reserved_bytes = 0;
  };

  absl::StatusOr<Target> TargetOf(const Caller& caller,
                                  const ServerContext& context) const {
    Target target = {.blobs = storage_.files.blobs()};
    const std::string_view saves_of = MetadataOf(context, kSavesOfHeader);
    if (caller.role != Caller::Role::kNode) {
      if (!saves_of.empty())
        return absl::PermissionDeniedError("only agents store saves");
      if (caller.is_of_team) target.owner = caller.name;
      return target;
    }
    if (saves_of.empty() && !caller.is_of_team) return target;
    ASSIGN_OR_RETURN(target.job,
                     storage_.store.FindJob(JobId{
                         ParseInteger(saves_of, 1, INT64_MAX).value_or(0)}));
    const auto may_hand_in = [&](const Attempt& attempt) {
      return std::ranges::any_of(attempt.tasks, [&](const Task& task) {
        return caller.IsNode(task.allocation.node) &&
               (!task.IsFinished() || task.status.incomplete);
      });
    };
    if (!target.job || std::ranges::none_of(target.job->attempts, may_hand_in))
      return absl::FailedPreconditionError(
          "the job is over on this node, so its files no longer count");
    RETURN_IF_ERROR(
        CheckNotExpired(storage_.store, storage_.catalog, *target.job));
    target.blobs = storage_.saves.BlobsOf(target.job->id);
    return target;
  }

  absl::Status FindMissing(const Target& target,
                           const v1::FindMissingBlobsRequest& request,
                           v1::FindMissingBlobsResponse& response) const {
    const JobFiles::CollectionGuard collection_guard(storage_.files);
    if (const std::string& manifest = request.manifest(); !manifest.empty()) {
      const bool may_name =
          !target.job &&
          (target.owner.empty() ||
           storage_.uploads.HasFolder(target.owner, manifest).value_or(false));
      if (!may_name || !storage_.files.ClaimFolder(manifest).ok())
        response.add_digests(manifest);
    }
    if (target.job)
      RETURN_IF_ERROR(storage_.saves.Borrow(
          *target.job, {request.digests().begin(), request.digests().end()}));
    for (const std::string& digest : request.digests()) {
      ASSIGN_OR_RETURN(const bool may_name,
                       !target.owner.empty()
                           ? storage_.uploads.Has(target.owner, digest)
                           : absl::StatusOr<bool>(true));
      if (target.job ? target.blobs.Contains(digest)
                     : may_name && storage_.files.Claim(digest))
        continue;
      response.add_digests(digest);
      if (const auto base = request.grown_from().find(digest);
          target.job && base != request.grown_from().end())
        BlobWriter::Extend(target.blobs, base->second, digest);
      if (const int64_t offset = BlobWriter::ResumeOffset(target.blobs, digest);
          offset > 0)
        (*response.mutable_offsets())[digest] = offset;
    }
    return absl::OkStatus();
  }

  absl::Status Receive(const Target& target, const ServerContext& context,
                       grpc::ServerReader<v1::UploadBlobsRequest>& reader,
                       Arrivals& arrivals) const {
    BlobWriter writer(target.blobs, /*resumable=*/true);
    Upload& current = arrivals.current;
    for (v1::UploadBlobsRequest request; reader.Read(&request);) {
      int64_t bytes = 0;
      for (const v1::BlobChunk& chunk : request.chunks())
        bytes += std::ssize(chunk.data());
      absl::Status welcome = CallerOf(auth_, context).status();
      welcome.Update(CheckDiskReserve(storage_.files.blobs().root()));
      // A job's files are never refused for its owner's limit.
      if (welcome.ok() && !target.owner.empty())
        welcome = storage_.uploads.Reserve(target.owner, bytes);
      if (!welcome.ok()) {
        writer.Abandon();
        if (!target.owner.empty()) writer.Commit().IgnoreError();
        return welcome;
      }
      arrivals.reserved_bytes += bytes;
      for (const v1::BlobChunk& chunk : request.chunks()) {
        RETURN_IF_ERROR(writer.Add(chunk));
        // The writer has checked the offset of a blob's first chunk.
        if (current.digest.empty())
          current = {target.owner, chunk.digest(), chunk.offset()};
        current.bytes += std::ssize(chunk.data());
        if (!chunk.last()) continue;
        if (!target.owner.empty()) arrivals.whole.push_back(current);
        current.digest.clear();
      }
    }
    return writer.Finish();
  }

  const Authenticator& auth_;
  const JobStorage& storage_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeBlobService(const Authenticator& auth,
                                               const JobStorage& storage) {
  return std::make_unique<BlobService>(auth, storage);
}

}  // namespace muster::scheduler
