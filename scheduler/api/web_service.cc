// muster.v1.WebService.

#include <atomic>
#include <memory>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "muster/v1/web_service.grpc.pb.h"
#include "scheduler/api/call.h"
#include "scheduler/api/services.h"
#include "scheduler/api/translate.h"
#include "scheduler/auth/caller.h"
#include "scheduler/auth/sessions.h"

namespace muster::scheduler {
namespace {

class WebService final : public v1::WebService::Service {
 public:
  WebService(const Authenticator& auth, Sessions& sessions,
             const std::atomic<int64_t>& revision,
             const v1::GetWebAddressResponse& address)
      : auth_(auth),
        sessions_(sessions),
        revision_(revision),
        address_(address) {}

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
    const absl::StatusOr<Caller> caller = CallerOf(auth_, *context);
    if (caller.ok())
      response->set_code(
          sessions_.IssueCode(caller->token_digest, absl::Now()));
    return ToGrpc(caller.status());
  }

  grpc::Status GetRevision(grpc::ServerContext* /*context*/,
                           const v1::GetRevisionRequest* /*request*/,
                           v1::GetRevisionResponse* response) override {
    response->set_revision(revision_);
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
  const Authenticator& auth_;
  Sessions& sessions_;
  const std::atomic<int64_t>& revision_;
  const v1::GetWebAddressResponse& address_;
  absl::Mutex translating_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeWebService(
    const Authenticator& auth, Sessions& sessions,
    const std::atomic<int64_t>& revision,
    const v1::GetWebAddressResponse& address) {
  return std::make_unique<WebService>(auth, sessions, revision, address);
}

}  // namespace muster::scheduler
