// muster.v1.JobService: who may make each call of which job. job_calls.h has
// the calls.

#include <atomic>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "muster/v1/job_service.grpc.pb.h"
#include "scheduler/api/call.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/rights.h"
#include "scheduler/api/services.h"
#include "scheduler/auth/caller.h"

namespace muster::scheduler {
namespace {

using grpc::ServerContext;
using grpc::ServerWriter;

// A follower holds a thread, and half of the server's are kept for other calls.
constexpr int kMaxFollowers = 2048;

template <typename Response>
absl::Status Keep(absl::StatusOr<Response> result, Response* response) {
  ASSIGN_OR_RETURN(*response, std::move(result));
  return absl::OkStatus();
}

class JobService final : public v1::JobService::Service {
 public:
  explicit JobService(const Backend& backend) : backend_(backend) {}

  grpc::Status SubmitJob(ServerContext* context,
                         const v1::SubmitJobRequest* request,
                         v1::SubmitJobResponse* response) override {
    return ForCaller(backend_, *context, [&](const Caller& caller) {
      return Keep(scheduler::SubmitJob(backend_, caller, *request), response);
    });
  }

  grpc::Status DraftJob(ServerContext* context,
                        const v1::DraftJobRequest* request,
                        v1::DraftJobResponse* response) override {
    return ForCaller(backend_, *context, [&](const Caller& caller) {
      return Keep(scheduler::DraftJob(backend_, caller, *request), response);
    });
  }

  grpc::Status SubmitPipeline(ServerContext* context,
                              const v1::SubmitPipelineRequest* request,
                              v1::SubmitPipelineResponse* response) override {
    return ForCaller(backend_, *context, [&](const Caller& caller) {
      return Keep(scheduler::SubmitPipeline(backend_, caller, *request),
                  response);
    });
  }

  grpc::Status GetJob(ServerContext* context, const v1::GetJobRequest* request,
                      v1::GetJobResponse* response) override {
    return ForCaller(backend_, *context, [&](const Caller& caller) {
      RETURN_IF_ERROR(Keep(scheduler::GetJob(backend_, *request), response));
      Restrict(caller, *response->mutable_job());
      if (response->job().restricted()) response->clear_packages();
      return absl::OkStatus();
    });
  }

  grpc::Status ListJobs(ServerContext* context,
                        const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    return ForCaller(backend_, *context, [&](const Caller& caller) {
      RETURN_IF_ERROR(Keep(scheduler::ListJobs(backend_, *request), response));
      for (v1::Job& job : *response->mutable_jobs()) Restrict(caller, job);
      return absl::OkStatus();
    });
  }

  grpc::Status WatchJob(ServerContext* context,
                        const v1::WatchJobRequest* request,
                        ServerWriter<v1::WatchJobResponse>* writer) override {
    return ForCaller(backend_, *context, [&](const Caller& caller) {
      Stream<v1::WatchJobResponse> stream = StreamTo(backend_, context, writer);
      stream.write = [&, write = stream.write](v1::WatchJobResponse news) {
        Restrict(caller, *news.mutable_job());
        return write(news);
      };
      return AsFollower(
          [&] { return scheduler::WatchJob(backend_, *request, stream); });
    });
  }

  grpc::Status UpdateJob(ServerContext* context,
                         const v1::UpdateJobRequest* request,
                         v1::UpdateJobResponse* response) override {
    return ForOwner(*context, request->id(), [&](const Caller& caller) {
      return Keep(scheduler::UpdateJob(backend_, caller, *request), response);
    });
  }

  grpc::Status CancelJob(ServerContext* context,
                         const v1::CancelJobRequest* request,
                         v1::CancelJobResponse* response) override {
    return ForOwner(*context, request->id(), [&](const Caller& caller) {
      return Keep(scheduler::CancelJob(backend_, caller, *request), response);
    });
  }

  grpc::Status HoldJob(ServerContext* context,
                       const v1::HoldJobRequest* request,
                       v1::HoldJobResponse* response) override {
    return ForOwner(*context, request->id(), [&](const Caller& caller) {
      return Keep(scheduler::HoldJob(backend_, caller, *request), response);
    });
  }

  grpc::Status ReleaseJob(ServerContext* context,
                          const v1::ReleaseJobRequest* request,
                          v1::ReleaseJobResponse* response) override {
    return ForOwner(*context, request->id(), [&](const Caller& /*caller*/) {
      return Keep(scheduler::ReleaseJob(backend_, *request), response);
    });
  }

  grpc::Status ExplainJob(ServerContext* context,
                          const v1::ExplainJobRequest* request,
                          v1::ExplainJobResponse* response) override {
    return ForReader(*context, request->id(), [&](const Caller& caller) {
      return Keep(scheduler::ExplainJob(backend_, caller, *request), response);
    });
  }

  grpc::Status StreamLogs(
      ServerContext* context, const v1::StreamLogsRequest* request,
      ServerWriter<v1::StreamLogsResponse>* writer) override {
    return ForReader(*context, request->id(), [&](const Caller& caller) {
      return AsFollower([&] {
        return scheduler::StreamLogs(backend_, caller, *request,
                                     StreamTo(backend_, context, writer));
      });
    });
  }

  grpc::Status ReadMetrics(
      ServerContext* context, const v1::ReadMetricsRequest* request,
      ServerWriter<v1::ReadMetricsResponse>* writer) override {
    return ForReader(*context, request->id(), [&](const Caller& /*caller*/) {
      return scheduler::ReadMetrics(backend_, *request,
                                    StreamTo(backend_, context, writer));
    });
  }

  grpc::Status ListOutputs(ServerContext* context,
                           const v1::ListOutputsRequest* request,
                           v1::ListOutputsResponse* response) override {
    return ForReader(*context, request->id(), [&](const Caller& caller) {
      return Keep(scheduler::ListOutputs(backend_, caller, *request), response);
    });
  }

  grpc::Status ReadOutputs(
      ServerContext* context, const v1::ReadOutputsRequest* request,
      ServerWriter<v1::ReadOutputsResponse>* writer) override {
    return ForReader(*context, request->id(), [&](const Caller& caller) {
      return scheduler::ReadOutputs(backend_, caller, *request,
                                    StreamTo(backend_, context, writer));
    });
  }

 private:
  grpc::Status ForOwner(
      const ServerContext& context, int64_t job,
      absl::FunctionRef<absl::Status(const Caller&)> serve) const {
    return ForCaller(backend_, context, [&](const Caller& caller) {
      RETURN_IF_ERROR(CheckMayChange(backend_, caller, job));
      return serve(caller);
    });
  }

  grpc::Status ForReader(
      const ServerContext& context, int64_t job,
      absl::FunctionRef<absl::Status(const Caller&)> serve) const {
    return ForCaller(backend_, context, [&](const Caller& caller) {
      RETURN_IF_ERROR(CheckMayRead(backend_, caller, job));
      return serve(caller);
    });
  }

  absl::Status AsFollower(absl::FunctionRef<absl::Status()> follow) {
    const absl::Status status =
        ++followers_ <= kMaxFollowers
            ? follow()
            : absl::ResourceExhaustedError(
                  absl::StrCat("the limit of ", kMaxFollowers,
                               " watches and log streams is reached; close "
                               "some, and try again"));
    --followers_;
    return status;
  }

  const Backend& backend_;
  std::atomic<int> followers_ = 0;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeJobService(const Backend& backend) {
  return std::make_unique<JobService>(backend);
}

}  // namespace muster::scheduler
