#include "agent/grpc_transfer_client.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/files/blob_writer.h"
#include "common/rpc/upload.h"
#include "muster/agent/v1/agent_service.grpc.pb.h"

namespace muster::agent {
namespace {

constexpr size_t kDigestsPerCall = 20'000;

// A scheduler that is slow, restarting or short of disk will answer later.
absl::Status MarkPassing(const absl::Status& status) {
  const bool passing = absl::IsDeadlineExceeded(status) ||
                       absl::IsResourceExhausted(status) ||
                       absl::IsCancelled(status) || absl::IsInternal(status);
  return passing ? absl::UnavailableError(status.message()) : status;
}

class GrpcTransferClient final : public TransferClient {
 public:
  explicit GrpcTransferClient(Connection connection)
      : connection_(std::move(connection)) {}

  absl::Status Fetch(const std::vector<std::string>& digests, int64_t saves_of,
                     const BlobStore& into,
                     const Interrupted& interrupted) override {
    for (auto next = digests.begin(); next != digests.end();) {
      const auto end = std::ranges::next(next, kDigestsPerCall, digests.end());
      wire::FetchBlobsRequest request;
      request.mutable_digests()->Add(next, end);
      request.set_saves_of(saves_of);
      RETURN_IF_ERROR(FetchBatch(request, into, interrupted));
      next = end;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> FindOutputs(const wire::TaskId& task,
                                          const api::Input& input) override {
    wire::FindOutputsRequest request;
    *request.mutable_task() = task;
    request.set_job(input.job());
    request.set_path(input.job_path());
    wire::FindOutputsResponse response;
    const absl::Status status = MarkPassing(FromGrpc(Stub().FindOutputs(
        connection_.NewCall(absl::Minutes(5)).get(), request, &response)));
    if (absl::IsNotFound(status) || absl::IsFailedPrecondition(status))
      return absl::InvalidArgumentError(status.message());
    RETURN_IF_ERROR(status);
    return response.digest();
  }

  absl::StatusOr<wire::ReadSecretsResponse> ReadSecrets(
      const wire::TaskId& task) override {
    wire::ReadSecretsRequest request;
    *request.mutable_task() = task;
    auto response = Call(&wire::AgentService::Stub::ReadSecrets, request);
    if (!absl::IsNotFound(response.status())) return response;
    return absl::InvalidArgumentError(response.status().message());
  }

  absl::StatusOr<std::string> PinEnvironment(
      const wire::PinEnvironmentRequest& request) override {
    ASSIGN_OR_RETURN(const auto response,
                     Call(&wire::AgentService::Stub::PinEnvironment, request));
    return response.pin();
  }

  absl::StatusOr<api::Dataset> RegisterModel(
      const wire::RegisterModelRequest& request) override {
    ASSIGN_OR_RETURN(const auto response,
                     Call(&wire::AgentService::Stub::RegisterModel, request));
    return response.dataset();
  }

  absl::StatusOr<wire::FindModelResponse> FindModel(
      const wire::FindModelRequest& request) override {
    return Call(&wire::AgentService::Stub::FindModel, request);
  }

  absl::StatusOr<wire::AppendLogsResponse> AppendLogs(
      const wire::AppendLogsRequest& request) override {
    return Call(&wire::AgentService::Stub::AppendLogs, request);
  }

  absl::StatusOr<wire::ShipLogsResponse> ShipLogs(
      const wire::ShipLogsRequest& request) override {
    if (logs_ == nullptr) {
      logs_call_ = connection_.NewCall(absl::InfiniteDuration());
      logs_ = Stub().ShipLogs(logs_call_.get());
    }
    if (wire::ShipLogsResponse response;
        logs_->Write(request) && logs_->Read(&response))
      return response;
    return absl::UnavailableError(
        std::exchange(logs_, nullptr)->Finish().error_message());
  }

  absl::Status Upload(const LocalTree& tree, int64_t job) override {
    const absl::Status uploaded =
        UploadTree(connection_.With(kSavesOfHeader, absl::StrCat(job)), tree);
    return absl::IsResourceExhausted(uploaded) ? uploaded
                                               : MarkPassing(uploaded);
  }

  absl::Status OfferPart(const wire::OfferPartRequest& request) override {
    return Call(&wire::AgentService::Stub::OfferPart, request).status();
  }

  absl::StatusOr<std::string> StoreOutputs(
      const wire::StoreOutputsRequest& request) override {
    ASSIGN_OR_RETURN(const auto response,
                     Call(&wire::AgentService::Stub::StoreOutputs, request));
    return response.outputs_digest();
  }

 private:
  wire::AgentService::Stub Stub() const { return {connection_.channel()}; }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(
      grpc::Status (wire::AgentService::Stub::*method)(grpc::ClientContext*,
                                                       const Request&,
                                                       Response*),
      const Request& request) const {
    Response response;
    RETURN_IF_ERROR(MarkPassing(FromGrpc((Stub().*method)(
        connection_.NewCall(absl::Minutes(5)).get(), request, &response))));
    return response;
  }

  absl::Status FetchBatch(const wire::FetchBlobsRequest& request,
                          const BlobStore& into,
                          const Interrupted& interrupted) {
    // No deadline fits every size; keepalive ends the call if the peer is gone.
    const auto call = connection_.NewCall(absl::InfiniteDuration());
    const auto stream = Stub().FetchBlobs(call.get(), request);
    BlobWriter writer(into);
    absl::Status written;
    for (wire::FetchBlobsResponse response;
         written.ok() && stream->Read(&response);) {
      if (interrupted()) written = absl::CancelledError();
      for (const api::BlobChunk& chunk : response.chunks()) {
        if (written.ok()) written = writer.Add(chunk);
      }
    }
    if (!written.ok()) call->TryCancel();
    const absl::Status finished = MarkPassing(FromGrpc(stream->Finish()));
    RETURN_IF_ERROR(written);
    // Also after a break, so that the next try need not fetch these again.
    const absl::Status committed = writer.Commit();
    return finished.ok() ? committed : finished;
  }

  const Connection connection_;
  std::unique_ptr<grpc::ClientContext> logs_call_;
  std::unique_ptr<
      grpc::ClientReaderWriter<wire::ShipLogsRequest, wire::ShipLogsResponse>>
      logs_;
};

}  // namespace

std::unique_ptr<TransferClient> MakeGrpcTransferClient(Connection connection) {
  return std::make_unique<GrpcTransferClient>(std::move(connection));
}

}  // namespace muster::agent
