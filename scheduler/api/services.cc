#include "scheduler/api/services.h"

#include <atomic>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/rpc/connection.h"
#include "common/rpc/time_messages.h"
#include "muster/v1/cluster_service.grpc.pb.h"
#include "muster/v1/job_service.grpc.pb.h"
#include "scheduler/api/backup.h"
#include "scheduler/api/call.h"
#include "scheduler/api/holdings.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/use_history.h"

namespace muster::scheduler {
namespace {

using grpc::ServerContext;
using grpc::ServerWriter;

// A follower holds a thread, and half of the server's are kept for other calls.
constexpr int kMaxFollowers = 2048;

class JobService final : public v1::JobService::Service {
 public:
  explicit JobService(const Backend& backend) : backend_(backend) {}

  grpc::Status SubmitJob(ServerContext* context,
                         const v1::SubmitJobRequest* request,
                         v1::SubmitJobResponse* response) override {
    const absl::StatusOr<Caller> caller = CallerOf(backend_, *context);
    return caller.ok()
               ? Reply(scheduler::SubmitJob(backend_, *caller, *request),
                       response)
               : ToGrpc(caller.status());
  }
  grpc::Status SubmitPipeline(ServerContext* context,
                              const v1::SubmitPipelineRequest* request,
                              v1::SubmitPipelineResponse* response) override {
    const absl::StatusOr<Caller> caller = CallerOf(backend_, *context);
    return caller.ok()
               ? Reply(scheduler::SubmitPipeline(backend_, *caller, *request),
                       response)
               : ToGrpc(caller.status());
  }

  grpc::Status GetJob(ServerContext* /*context*/,
                      const v1::GetJobRequest* request,
                      v1::GetJobResponse* response) override {
    return Reply(scheduler::GetJob(backend_, *request), response);
  }
  grpc::Status ListJobs(ServerContext* /*context*/,
                        const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    return Reply(scheduler::ListJobs(backend_, *request), response);
  }
  grpc::Status UpdateJob(ServerContext* /*context*/,
                         const v1::UpdateJobRequest* request,
                         v1::UpdateJobResponse* response) override {
    return Reply(scheduler::UpdateJob(backend_, *request), response);
  }

  grpc::Status CancelJob(ServerContext* context,
                         const v1::CancelJobRequest* request,
                         v1::CancelJobResponse* response) override {
    const absl::StatusOr<Caller> caller = CallerOf(backend_, *context);
    return caller.ok()
               ? Reply(scheduler::CancelJob(backend_, *caller, *request),
                       response)
               : ToGrpc(caller.status());
  }
  grpc::Status HoldJob(ServerContext* context,
                       const v1::HoldJobRequest* request,
                       v1::HoldJobResponse* response) override {
    const absl::StatusOr<Caller> caller = CallerOf(backend_, *context);
    return caller.ok() ? Reply(scheduler::HoldJob(backend_, *caller, *request),
                               response)
                       : ToGrpc(caller.status());
  }

  grpc::Status ReleaseJob(ServerContext* /*context*/,
                          const v1::ReleaseJobRequest* request,
                          v1::ReleaseJobResponse* response) override {
    return Reply(scheduler::ReleaseJob(backend_, *request), response);
  }

  grpc::Status WatchJob(ServerContext* context,
                        const v1::WatchJobRequest* request,
                        ServerWriter<v1::WatchJobResponse>* writer) override {
    return AsFollower([&] {
      return scheduler::WatchJob(backend_, *request, StreamTo(context, writer));
    });
  }
  grpc::Status ExplainJob(ServerContext* /*context*/,
                          const v1::ExplainJobRequest* request,
                          v1::ExplainJobResponse* response) override {
    return Reply(scheduler::ExplainJob(backend_, *request), response);
  }
  grpc::Status StreamLogs(
      ServerContext* context, const v1::StreamLogsRequest* request,
      ServerWriter<v1::StreamLogsResponse>* writer) override {
    return AsFollower([&] {
      return scheduler::StreamLogs(backend_, *request,
                                   StreamTo(context, writer));
    });
  }
  grpc::Status ReadMetrics(
      ServerContext* context, const v1::ReadMetricsRequest* request,
      ServerWriter<v1::ReadMetricsResponse>* writer) override {
    return ToGrpc(
        scheduler::ReadMetrics(backend_, *request, StreamTo(context, writer)));
  }
  grpc::Status ListOutputs(ServerContext* /*context*/,
                           const v1::ListOutputsRequest* request,
                           v1::ListOutputsResponse* response) override {
    return Reply(scheduler::ListOutputs(backend_, *request), response);
  }
  grpc::Status ReadOutputs(
      ServerContext* context, const v1::ReadOutputsRequest* request,
      ServerWriter<v1::ReadOutputsResponse>* writer) override {
    return ToGrpc(
        scheduler::ReadOutputs(backend_, *request, StreamTo(context, writer)));
  }

 private:
  grpc::Status AsFollower(absl::FunctionRef<absl::Status()> follow) {
    const absl::Status status =
        ++followers_ <= kMaxFollowers
            ? follow()
            : absl::ResourceExhaustedError(
                  absl::StrCat("the limit of ", kMaxFollowers,
                               " watches and log streams is reached; close "
                               "some, and try again"));
    --followers_;
    return ToGrpc(status);
  }

  const Backend& backend_;
  std::atomic<int> followers_ = 0;
};

class ClusterService final : public v1::ClusterService::Service {
 public:
  explicit ClusterService(const Backend& backend)
      : backend_(backend), history_(backend.store) {}

  grpc::Status ReadBackup(
      ServerContext* context, const v1::ReadBackupRequest* /*request*/,
      ServerWriter<v1::ReadBackupResponse>* writer) override {
    return ToGrpc(scheduler::ReadBackup(backend_, StreamTo(context, writer)));
  }

  grpc::Status CollectGarbage(ServerContext* /*context*/,
                              const v1::CollectGarbageRequest* request,
                              v1::CollectGarbageResponse* response) override {
    Collector::Request wanted = {.recent = request->recent(),
                                 .dry_run = request->dry_run()};
    if (request->has_older_than())
      wanted.older_than = FromMessage(request->older_than());
    if (request->has_older_than() &&
        (*wanted.older_than < absl::ZeroDuration() ||
         *wanted.older_than > kLongestTimeLimit))
      return ToGrpc(
          absl::InvalidArgumentError("older_than: must be from 0s to 3650d"));
    const absl::StatusOr<Collector::Result> result =
        backend_.collector.Collect(wanted);
    if (!result.ok()) return ToGrpc(result.status());
    response->set_freed_bytes(result->freed_bytes);
    response->set_expired_jobs(result->expired_jobs);
    response->set_spared_bytes(result->spared_bytes);
    return grpc::Status::OK;
  }

  grpc::Status ListHoldings(ServerContext* /*context*/,
                            const v1::ListHoldingsRequest* request,
                            v1::ListHoldingsResponse* response) override {
    return Reply(scheduler::ListHoldings(backend_, *request), response);
  }

  grpc::Status GetUseHistory(ServerContext* /*context*/,
                             const v1::GetUseHistoryRequest* request,
                             v1::GetUseHistoryResponse* response) override {
    return Reply(history_.Get(*request), response);
  }

 private:
  const Backend& backend_;
  UseHistory history_;
};

}  // namespace

std::vector<std::unique_ptr<grpc::Service>> MakePublicServices(
    const Backend& backend) {
  std::vector<std::unique_ptr<grpc::Service>> services;
  services.push_back(std::make_unique<JobService>(backend));
  services.push_back(std::make_unique<ClusterService>(backend));
  services.push_back(MakeNodeService(backend));
  services.push_back(MakeSharingService(backend));
  services.push_back(MakeBlobService(backend));
  services.push_back(MakeDataService(backend));
  services.push_back(MakeExperimentService(backend));
  return services;
}

}  // namespace muster::scheduler
