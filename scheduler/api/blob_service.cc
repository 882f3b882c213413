// muster.v1.BlobService.

#include <memory>
#include <string>

#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/blob_writer.h"
#include "common/rpc/connection.h"
#include "muster/v1/blob_service.grpc.pb.h"
#include "scheduler/api/call.h"
#include "scheduler/api/services.h"

namespace muster::scheduler {
namespace {

using grpc::ServerContext;

class BlobService final : public v1::BlobService::Service {
 public:
  explicit BlobService(const Backend& backend) : backend_(backend) {}

  grpc::Status FindMissingBlobs(
      ServerContext* context, const v1::FindMissingBlobsRequest* request,
      v1::FindMissingBlobsResponse* response) override {
    const absl::StatusOr<BlobStore> blobs = StoreFor(*context);
    if (!blobs.ok()) return ToGrpc(blobs.status());
    const bool is_checkpoint = blobs->root() != backend_.files.blobs().root();
    const JobFiles::Naming naming(backend_.files);
    if (!request->manifest().empty() &&
        (is_checkpoint ||
         !backend_.files.ClaimFolder(request->manifest()).ok()))
      response->add_digests(request->manifest());
    for (const std::string& digest : request->digests()) {
      if (is_checkpoint ? blobs->Contains(digest)
                        : backend_.files.Claim(digest))
        continue;
      response->add_digests(digest);
      if (const int64_t offset = BlobWriter::ResumeOffset(*blobs, digest);
          offset > 0)
        (*response->mutable_offsets())[digest] = offset;
    }
    return grpc::Status::OK;
  }

  grpc::Status UploadBlobs(ServerContext* context,
                           grpc::ServerReader<v1::UploadBlobsRequest>* reader,
                           v1::UploadBlobsResponse* /*response*/) override {
    return ToGrpc(Receive(*context, *reader));
  }

 private:
  absl::StatusOr<BlobStore> StoreFor(const ServerContext& context) const {
    const std::string_view header = MetadataOf(context, kCheckpointsOfHeader);
    if (header.empty()) return backend_.files.blobs();
    ASSIGN_OR_RETURN(const Caller caller, CallerOf(backend_, context));
    if (caller.role != Caller::Role::kAgent)
      return absl::PermissionDeniedError("only agents store checkpoints");
    ASSIGN_OR_RETURN(const int64_t id, ParseInteger(header, 1, INT64_MAX));
    ASSIGN_OR_RETURN(const std::optional<Job> job,
                     backend_.store.FindJob(JobId{id}));
    if (!job || job->end_time)
      return absl::FailedPreconditionError(
          "the job is over, so its checkpoints no longer count");
    return backend_.checkpoints.BlobsOf(job->id);
  }

  absl::Status Receive(
      const ServerContext& context,
      grpc::ServerReader<v1::UploadBlobsRequest>& reader) const {
    ASSIGN_OR_RETURN(const BlobStore blobs, StoreFor(context));
    BlobWriter writer(blobs, /*resumable=*/true);
    for (v1::UploadBlobsRequest request; reader.Read(&request);) {
      if (absl::Status room = CheckDiskReserve(backend_.layout.root);
          !room.ok()) {
        writer.Abandon();
        return room;
      }
      for (const v1::BlobChunk& chunk : request.chunks())
        RETURN_IF_ERROR(writer.Add(chunk));
    }
    return writer.Finish();
  }

  const Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeBlobService(const Backend& backend) {
  return std::make_unique<BlobService>(backend);
}

}  // namespace muster::scheduler
