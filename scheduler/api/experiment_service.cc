// muster.v1.ExperimentService.

#include <memory>
#include <string>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/time_messages.h"
#include "muster/v1/experiment_service.grpc.pb.h"
#include "scheduler/api/call.h"
#include "scheduler/api/comparison.h"
#include "scheduler/api/diff_jobs.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/messages.h"
#include "scheduler/api/paging.h"
#include "scheduler/api/rights.h"
#include "scheduler/api/services.h"
#include "scheduler/auth/caller.h"
#include "scheduler/core/job.h"
#include "scheduler/metrics/job_metrics.h"

namespace muster::scheduler {
namespace {

class ExperimentService final : public v1::ExperimentService::Service {
 public:
  ExperimentService(const Authenticator& auth, const JobStorage& storage)
      : auth_(auth), storage_(storage) {}

  grpc::Status ListExperiments(grpc::ServerContext* /*context*/,
                               const v1::ListExperimentsRequest* request,
                               v1::ListExperimentsResponse* response) override {
    return ToGrpc(PageAfterName(
        *request, *response,
        [&](std::string_view after, int limit) {
          return storage_.catalog.ListExperiments(after, limit);
        },
        [&](const Experiment& experiment) {
          return Show(experiment, *response->add_experiments());
        }));
  }

  grpc::Status CompareJobs(
      grpc::ServerContext* context, const v1::CompareJobsRequest* request,
      grpc::ServerWriter<v1::CompareJobsResponse>* writer) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      return scheduler::CompareJobs(storage_.store, storage_.logs, caller,
                                    *request, StreamTo(auth_, context, writer));
    });
  }

  grpc::Status DiffJobs(grpc::ServerContext* context,
                        const v1::DiffJobsRequest* request,
                        v1::DiffJobsResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(*response,
                       scheduler::DiffJobs(storage_, caller, *request));
      return absl::OkStatus();
    });
  }

  grpc::Status ListRuns(
      grpc::ServerContext* context, const v1::ListRunsRequest* request,
      grpc::ServerWriter<v1::ListRunsResponse>* writer) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      RETURN_IF_ERROR(CheckMayRead(storage_.store, caller, request->job()));
      return scheduler::ListRuns(storage_.store, storage_.logs, *request,
                                 StreamTo(auth_, context, writer));
    });
  }

 private:
  absl::Status Show(const Experiment& experiment, v1::Experiment& out) const {
    out.set_name(experiment.name);
    out.set_jobs(experiment.jobs);
    out.set_succeeded(experiment.succeeded);
    out.set_failed(experiment.failed);
    out.set_cancelled(experiment.cancelled);
    out.set_unfinished(experiment.jobs - experiment.succeeded -
                       experiment.failed - experiment.cancelled);
    out.set_last_job(Number(experiment.last_job));
    ASSIGN_OR_RETURN(const Job last,
                     RequireJob(storage_.store, out.last_job()));
    *out.mutable_last_submit_time() = ToMessage(last.submit_time);
    return absl::OkStatus();
  }

  const Authenticator& auth_;
  const JobStorage& storage_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeExperimentService(
    const Authenticator& auth, const JobStorage& storage) {
  return std::make_unique<ExperimentService>(auth, storage);
}

}  // namespace muster::scheduler
