#include "agent/grpc_transfer_client.h"

#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "agent/transfer/calls.h"
#include "common/base/status.h"
#include "common/rpc/upload.h"
#include "muster/agent/v1/agent_service.grpc.pb.h"

namespace muster::agent {
namespace {

class GrpcTransferClient final : public TransferClient {
 public:
  explicit GrpcTransferClient(Connection connection)
      : connection_(std::move(connection)) {}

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

  absl::StatusOr<wire::ShareEnvironmentResponse> ShareEnvironment(
      const wire::ShareEnvironmentRequest& request) override {
    return Call(&wire::AgentService::Stub::ShareEnvironment, request);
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
