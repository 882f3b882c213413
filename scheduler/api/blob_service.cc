// muster.v1.BlobService.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/manifest.h"
#include "common/rpc/connection.h"
#include "muster/v1/blob_service.grpc.pb.h"
#include "scheduler/api/call.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/services.h"
#include "scheduler/auth/caller.h"
#include "scheduler/blobs/blob_intake.h"
#include "scheduler/blobs/holds.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/blobs/pack_store.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/retention/stored_job.h"

namespace muster::scheduler {
namespace {

using grpc::ServerContext;

class BlobService final : public v1::BlobService::Service {
 public:
  BlobService(const Authenticator& auth, const JobStorage& storage)
      : auth_(auth),
        storage_(storage),
        blobs_(storage.files.blobs()),
        intake_(blobs_, storage.files.holds(), storage.uploads) {}

  grpc::Status FindMissingBlobs(
      ServerContext* context, const v1::FindMissingBlobsRequest* request,
      v1::FindMissingBlobsResponse* response) override {
    return ForSender(*context, [&](const Sender& sender) {
      return FindMissing(sender, *request, *response);
    });
  }

  grpc::Status UploadBlobs(ServerContext* context,
                           grpc::ServerReader<v1::UploadBlobsRequest>* reader,
                           v1::UploadBlobsResponse* /*response*/) override {
    return ForSender(*context, [&](const Sender& sender) {
      BlobIntake::Stream stream(intake_, sender);
      int64_t bytes = 0;
      absl::Status status =
          stream.Finish(Receive(sender, *context, *reader, stream, bytes));
      if (!sender.owner.empty()) storage_.uploads.Release(sender.owner, bytes);
      return status;
    });
  }

  grpc::Status SignPack(ServerContext* context,
                        const v1::SignPackRequest* request,
                        v1::SignPackResponse* response) override {
    return ForSender(*context, [&](const Sender& sender) {
      ASSIGN_OR_RETURN(*response, intake_.SignPack(sender, *request));
      return absl::OkStatus();
    });
  }

  grpc::Status CommitPack(ServerContext* context,
                          const v1::CommitPackRequest* request,
                          v1::CommitPackResponse* /*response*/) override {
    return ForSender(*context, [&](const Sender& sender) {
      return intake_.CommitPack(sender, request->pack());
    });
  }

 private:
  grpc::Status ForSender(
      const ServerContext& context,
      absl::FunctionRef<absl::Status(const Sender&)> serve) const {
    return ForCaller(auth_, context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(const Sender sender, SenderOf(caller, context));
      return serve(sender);
    });
  }

  absl::StatusOr<Sender> SenderOf(const Caller& caller,
                                  const ServerContext& context) const {
    Sender sender = {.holder = caller.connection};
    const std::string_view saves_of = MetadataOf(context, kSavesOfHeader);
    if (caller.role != Caller::Role::kNode) {
      if (!saves_of.empty())
        return absl::PermissionDeniedError("only agents store saves");
      if (caller.is_of_team) sender.owner = caller.name;
      if (!caller.is_admin) sender.trust = Sender::Trust::kNone;
      return sender;
    }
    if (saves_of.empty() && !caller.is_of_team) return sender;
    ASSIGN_OR_RETURN(const std::optional<Job> job,
                     storage_.store.FindJob(JobId{
                         ParseInteger(saves_of, 1, INT64_MAX).value_or(0)}));
    const auto may_hand_in = [&](const Attempt& attempt) {
      return std::ranges::any_of(attempt.tasks, [&](const Task& task) {
        return caller.IsNode(task.allocation.node) &&
               (!task.IsFinished() || task.status.incomplete);
      });
    };
    if (!job || std::ranges::none_of(job->attempts, may_hand_in))
      return absl::FailedPreconditionError(
          "the job is over on this node, so its files no longer count");
    RETURN_IF_ERROR(CheckNotExpired(storage_.store, storage_.catalog, *job));
    sender.holder = Holds::OfJob(job->id);
    sender.job = job->id;
    if (caller.is_of_team) sender.trust = Sender::Trust::kUnchecked;
    return sender;
  }

  absl::Status FindMissing(const Sender& sender,
                           const v1::FindMissingBlobsRequest& request,
                           v1::FindMissingBlobsResponse& response) {
    if (request.upload_bytes() > 0)
      RETURN_IF_ERROR(Announce(sender, request, response));
    Holds& holds = storage_.files.holds();
    if (const std::string& manifest = request.manifest(); !manifest.empty()) {
      const JobFiles::CollectionGuard collection_guard(storage_.files);
      const bool may_name =
          sender.job == JobId{} &&
          (sender.owner.empty() ||
           storage_.uploads.HasFolder(sender.owner, manifest).value_or(false));
      if (may_name && storage_.files.ClaimFolder(manifest).ok()) {
        holds.AddFolder(sender.holder, manifest);
      } else {
        response.add_digests(manifest);
      }
    }
    const std::vector<std::string> digests(request.digests().begin(),
                                           request.digests().end());
    holds.Add(sender.holder, digests);
    for (const std::string& digest : digests) {
      ASSIGN_OR_RETURN(const bool may_name,
                       !sender.owner.empty()
                           ? storage_.uploads.Has(sender.owner, digest)
                           : absl::StatusOr<bool>(true));
      if (may_name && blobs_.Claim(digest, sender.job)) continue;
      response.add_digests(digest);
      if (const int64_t offset = intake_.ResumeOffset(sender, digest);
          offset > 0)
        (*response.mutable_offsets())[digest] = offset;
    }
    return absl::OkStatus();
  }

  absl::Status Announce(const Sender& sender,
                        const v1::FindMissingBlobsRequest& request,
                        v1::FindMissingBlobsResponse& response) const {
    const int64_t bytes =
        std::min(request.upload_bytes(), kMaxFileBytes * 1024);
    // A job's files are never refused for its owner's limit.
    if (!sender.owner.empty()) {
      RETURN_IF_ERROR(storage_.uploads.Reserve(sender.owner, bytes));
      storage_.uploads.Release(sender.owner, bytes);
    }
    if (blobs_.signer() == nullptr)
      return storage_.room.Reserve(sender.holder, sender.job, bytes);
    response.set_signs_packs(blobs_.signer()->ChecksPuts());
    return absl::OkStatus();
  }

  absl::Status Receive(const Sender& sender, const ServerContext& context,
                       grpc::ServerReader<v1::UploadBlobsRequest>& reader,
                       BlobIntake::Stream& stream, int64_t& total_bytes) const {
    for (v1::UploadBlobsRequest request; reader.Read(&request);) {
      int64_t bytes = 0;
      for (const v1::BlobChunk& piece : request.chunks())
        bytes += std::ssize(piece.data());
      RETURN_IF_ERROR(CallerOf(auth_, context).status());
      if (blobs_.signer() == nullptr)
        RETURN_IF_ERROR(storage_.room.Take(sender.holder, sender.job, bytes,
                                           total_bytes + bytes));
      if (!sender.owner.empty())
        RETURN_IF_ERROR(storage_.uploads.Reserve(sender.owner, bytes));
      total_bytes += bytes;
      for (const v1::BlobChunk& piece : request.chunks())
        RETURN_IF_ERROR(stream.Add(piece));
    }
    return absl::OkStatus();
  }

  const Authenticator& auth_;
  const JobStorage& storage_;
  PackStore& blobs_;
  BlobIntake intake_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeBlobService(const Authenticator& auth,
                                               const JobStorage& storage) {
  return std::make_unique<BlobService>(auth, storage);
}

}  // namespace muster::scheduler
