// muster.v1.WebService.

#include <utility>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "muster/v1/web_service.grpc.pb.h"
#include "scheduler/api/call.h"
#include "scheduler/api/services.h"
#include "scheduler/api/translate.h"

namespace muster::scheduler {
namespace {

class WebService final : public v1::WebService::Service {
 public:
  WebService(const Backend& backend, v1::GetWebAddressResponse address)
      : backend_(backend), address_(std::move(address)) {}

  grpc::Status GetWebAddress(grpc::ServerContext* /*context*/,
                             const v1::GetWebAddressRequest* /*request*/,
                             v1::GetWebAddressResponse* response) override {
    *response = address_;
    return grpc::Status::OK;
  }

  grpc::Status CreateSignInCode(
      grpc::ServerContext* context,
      const v1::CreateSignInCodeRequest* /*request*/,
      v1::CreateSignInCodeResponse* response) override {
    const absl::StatusOr<Caller> caller = CallerOf(backend_, *context);
    if (caller.ok())
      response->set_code(
          backend_.sessions.IssueCode(caller->token_digest, absl::Now()));
    return ToGrpc(caller.status());
  }

  grpc::Status GetRevision(grpc::ServerContext* /*context*/,
                           const v1::GetRevisionRequest* /*request*/,
                           v1::GetRevisionResponse* response) override {
    response->set_revision(backend_.revision);
    return grpc::Status::OK;
  }

  grpc::Status TranslateJobFile(
      grpc::ServerContext* context, const v1::TranslateJobFileRequest* request,
      v1::TranslateJobFileResponse* response) override {
    const absl::MutexLock one_at_a_time(translating_);
    if (context->IsCancelled()) return grpc::Status::CANCELLED;
    return Reply(scheduler::TranslateJobFile(*request), response);
  }

 private:
  const Backend& backend_;
  const v1::GetWebAddressResponse address_;
  absl::Mutex translating_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeWebService(
    const Backend& backend, v1::GetWebAddressResponse address) {
  return std::make_unique<WebService>(backend, std::move(address));
}

}  // namespace muster::scheduler
