// muster.v1.JobService: who may make each call of which job. job_calls.h has
// the calls.

#include <cstdint>
#include <memory>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/status.h"
#include "muster/v1/job_service.grpc.pb.h"
#include "scheduler/api/call.h"
#include "scheduler/api/follow_call.h"
#include "scheduler/api/followers.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/rights.h"
#include "scheduler/api/services.h"
#include "scheduler/api/stack_calls.h"
#include "scheduler/api/submit_rules.h"
#include "scheduler/auth/caller.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/engine/engine.h"
#include "scheduler/retention/stored_job.h"

namespace muster::scheduler {
namespace {

using grpc::ServerContext;
using grpc::ServerWriter;

template <typename Response>
absl::Status Keep(absl::StatusOr<Response> result, Response* response) {
  ASSIGN_OR_RETURN(*response, std::move(result));
  return absl::OkStatus();
}

class JobService final : public v1::JobService::WithCallbackMethod_WatchJob<
                             v1::JobService::WithCallbackMethod_StreamLogs<
                                 v1::JobService::Service>> {
 public:
  JobService(const Authenticator& auth, const JobStorage& storage,
             Engine& engine, const SubmitRules& rules, JobFollowers& followers,
             ConnectedAgents& agents)
      : auth_(auth),
        storage_(storage),
        engine_(engine),
        rules_(rules),
        followers_(followers),
        agents_(agents) {}

  grpc::Status SubmitJob(ServerContext* context,
                         const v1::SubmitJobRequest* request,
                         v1::SubmitJobResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      return Keep(
          scheduler::SubmitJob(storage_, engine_, rules_, caller, *request),
          response);
    });
  }

  grpc::Status DraftJob(ServerContext* context,
                        const v1::DraftJobRequest* request,
                        v1::DraftJobResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      return Keep(scheduler::DraftJob(storage_.store, storage_.catalog, caller,
                                      *request),
                  response);
    });
  }

  grpc::Status SubmitPipeline(ServerContext* context,
                              const v1::SubmitPipelineRequest* request,
                              v1::SubmitPipelineResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      return Keep(scheduler::SubmitPipeline(storage_, engine_, rules_, caller,
                                            *request),
                  response);
    });
  }

  grpc::Status GetJob(ServerContext* context, const v1::GetJobRequest* request,
                      v1::GetJobResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      v1::GetJobRequest by_id = *request;
      if (!request->name().empty()) {
        ASSIGN_OR_RETURN(const JobId id, FindJobByName(storage_.store, caller,
                                                       request->name()));
        by_id.set_id(Number(id));
      }
      RETURN_IF_ERROR(
          Keep(scheduler::GetJob(storage_, engine_, by_id), response));
      Restrict(caller, *response->mutable_job());
      if (response->job().restricted()) response->clear_packages();
      return absl::OkStatus();
    });
  }

  grpc::Status ListJobs(ServerContext* context,
                        const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      RETURN_IF_ERROR(Keep(
          scheduler::ListJobs(storage_.store, engine_, *request), response));
      for (v1::Job& job : *response->mutable_jobs()) Restrict(caller, job);
      return absl::OkStatus();
    });
  }

  grpc::ServerWriteReactor<v1::WatchJobResponse>* WatchJob(
      grpc::CallbackServerContext* context,
      const v1::WatchJobRequest* request) override {
    return new FollowCall(
        auth_, followers_.of_state, *context, JobId{request->id()},
        scheduler::WatchJob(storage_.store, engine_, *request));
  }

  grpc::Status UpdateJob(ServerContext* context,
                         const v1::UpdateJobRequest* request,
                         v1::UpdateJobResponse* response) override {
    return ForOwner(*context, request->id(), [&](const Caller& caller) {
      return Keep(scheduler::UpdateJob(storage_, engine_, caller, *request),
                  response);
    });
  }

  grpc::Status CancelJob(ServerContext* context,
                         const v1::CancelJobRequest* request,
                         v1::CancelJobResponse* response) override {
    return ForOwner(*context, request->id(), [&](const Caller& caller) {
      return Keep(
          scheduler::CancelJob(storage_.store, engine_, caller, *request),
          response);
    });
  }

  grpc::Status HoldJob(ServerContext* context,
                       const v1::HoldJobRequest* request,
                       v1::HoldJobResponse* response) override {
    return ForOwner(*context, request->id(), [&](const Caller& caller) {
      return Keep(scheduler::HoldJob(storage_.store, engine_, caller, *request),
                  response);
    });
  }

  grpc::Status ReleaseJob(ServerContext* context,
                          const v1::ReleaseJobRequest* request,
                          v1::ReleaseJobResponse* response) override {
    return ForOwner(*context, request->id(), [&](const Caller& /*caller*/) {
      return Keep(scheduler::ReleaseJob(storage_.store, engine_, *request),
                  response);
    });
  }

  grpc::Status ExplainJob(ServerContext* context,
                          const v1::ExplainJobRequest* request,
                          v1::ExplainJobResponse* response) override {
    return ForReader(*context, request->id(), [&](const Caller& caller) {
      return Keep(
          scheduler::ExplainJob(storage_, engine_, agents_, caller, *request),
          response);
    });
  }

  grpc::Status GetStacks(ServerContext* context,
                         const v1::GetStacksRequest* request,
                         v1::GetStacksResponse* response) override {
    return ForReader(*context, request->id(), [&](const Caller& /*caller*/) {
      return Keep(scheduler::GetStacks(storage_, engine_, agents_, *request),
                  response);
    });
  }

  grpc::ServerWriteReactor<v1::StreamLogsResponse>* StreamLogs(
      grpc::CallbackServerContext* context,
      const v1::StreamLogsRequest* request) override {
    return new FollowCall(auth_, followers_.of_logs, *context,
                          JobId{request->id()},
                          scheduler::StreamLogs(storage_, *request));
  }

  grpc::Status ReadMetrics(
      ServerContext* context, const v1::ReadMetricsRequest* request,
      ServerWriter<v1::ReadMetricsResponse>* writer) override {
    return ForReader(*context, request->id(), [&](const Caller& /*caller*/) {
      ASSIGN_OR_RETURN(const Job job,
                       RequireJob(storage_.store, request->id()));
      RETURN_IF_ERROR(CheckNotRemoved(storage_.catalog, job));
      return scheduler::ReadMetrics(storage_.store, storage_.logs, *request,
                                    StreamTo(auth_, context, writer));
    });
  }

  grpc::Status ListOutputs(ServerContext* context,
                           const v1::ListOutputsRequest* request,
                           v1::ListOutputsResponse* response) override {
    return ForReader(*context, request->id(), [&](const Caller& caller) {
      return Keep(scheduler::ListOutputs(storage_, caller, *request), response);
    });
  }

  grpc::Status ReadOutputs(
      ServerContext* context, const v1::ReadOutputsRequest* request,
      ServerWriter<v1::ReadOutputsResponse>* writer) override {
    return ForReader(*context, request->id(), [&](const Caller& caller) {
      return scheduler::ReadOutputs(storage_, caller, *request,
                                    StreamTo(auth_, context, writer));
    });
  }

 private:
  grpc::Status ForOwner(
      const ServerContext& context, int64_t job,
      absl::FunctionRef<absl::Status(const Caller&)> serve) const {
    return ForCaller(auth_, context, [&](const Caller& caller) {
      RETURN_IF_ERROR(CheckMayChange(storage_.store, caller, job));
      return serve(caller);
    });
  }

  grpc::Status ForReader(
      const ServerContext& context, int64_t job,
      absl::FunctionRef<absl::Status(const Caller&)> serve) const {
    return ForCaller(auth_, context, [&](const Caller& caller) {
      RETURN_IF_ERROR(CheckMayRead(storage_.store, caller, job));
      return serve(caller);
    });
  }

  const Authenticator& auth_;
  const JobStorage& storage_;
  Engine& engine_;
  const SubmitRules& rules_;
  JobFollowers& followers_;
  ConnectedAgents& agents_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeJobService(const Authenticator& auth,
                                              const JobStorage& storage,
                                              Engine& engine,
                                              const SubmitRules& rules,
                                              JobFollowers& followers,
                                              ConnectedAgents& agents) {
  return std::make_unique<JobService>(auth, storage, engine, rules, followers,
                                      agents);
}

}  // namespace muster::scheduler
