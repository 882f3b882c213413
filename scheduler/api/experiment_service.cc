// muster.v1.ExperimentService.

#include <map>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/time_messages.h"
#include "muster/v1/experiment_service.grpc.pb.h"
#include "scheduler/api/call.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/messages.h"
#include "scheduler/api/paging.h"
#include "scheduler/api/rights.h"
#include "scheduler/api/services.h"
#include "scheduler/metrics/job_metrics.h"

namespace muster::scheduler {
namespace {

constexpr int kMaxIdsToCompare = 10'000;

absl::StatusOr<std::set<JobId>> JobsToCompare(
    const Backend& backend, const Caller& caller,
    const v1::CompareJobsRequest& request) {
  if (request.ids_size() > kMaxIdsToCompare)
    return absl::InvalidArgumentError(
        absl::StrCat("ids: names more than ", kMaxIdsToCompare,
                     " jobs; name their experiment instead"));
  std::set<JobId> ids;
  const auto add = [&](const Job& job) {
    if (!job.array && MayRead(caller, job.owner, job.spec->queue))
      ids.insert(job.id);
    return absl::OkStatus();
  };
  if (!request.experiment().empty()) {
    RETURN_IF_ERROR(ForEachJob(
        backend.store, {.experiment = request.experiment(), .limit = 1000},
        JobId{}, add));
    if (ids.empty())
      return absl::NotFoundError(
          absl::StrCat(caller.is_admin ? "no job" : "no job of your queues",
                       " is of the experiment '",
                       Printable(request.experiment().substr(0, 256)),
                       "'; `muster experiments` lists them"));
  }
  for (const int64_t id :
       std::set(request.ids().begin(), request.ids().end())) {
    RETURN_IF_ERROR(CheckMayRead(backend, caller, id));
    ASSIGN_OR_RETURN(const Job job, RequireJob(backend, id));
    RETURN_IF_ERROR(job.array ? ForEachElement(backend.store, job, add)
                              : add(job));
  }
  return ids;
}

absl::StatusOr<v1::CompareJobsResponse> Summarize(const Backend& backend,
                                                  JobId id) {
  ASSIGN_OR_RETURN(const Job job, RequireJob(backend, Number(id)));
  std::map<std::string, Summary> summaries;
  ASSIGN_OR_RETURN(
      const ParamsAndWarnings rest,
      ForEachPoint(backend.logs, job, {}, [&](const Points& points) {
        summaries[std::string(points.name)].Add(points);
        return absl::OkStatus();
      }));
  v1::CompareJobsResponse response;
  *response.mutable_job() = ToApi(job);
  response.mutable_params()->insert(rest.params.begin(), rest.params.end());
  for (const auto& [name, summary] : summaries) {
    v1::MetricSummary& out = (*response.mutable_metrics())[name];
    out.set_last(summary.last);
    out.set_last_step(summary.last_step);
    out.set_min(summary.min);
    out.set_max(summary.max);
    out.set_points(summary.points);
  }
  return response;
}

class ExperimentService final : public v1::ExperimentService::Service {
 public:
  explicit ExperimentService(const Backend& backend) : backend_(backend) {}

  grpc::Status ListExperiments(grpc::ServerContext* /*context*/,
                               const v1::ListExperimentsRequest* request,
                               v1::ListExperimentsResponse* response) override {
    return ToGrpc(PageAfterName(
        *request, *response,
        [&](std::string_view after, int limit) {
          return backend_.catalog.ListExperiments(after, limit);
        },
        [&](const Experiment& experiment) {
          return Show(experiment, *response->add_experiments());
        }));
  }

  grpc::Status CompareJobs(
      grpc::ServerContext* context, const v1::CompareJobsRequest* request,
      grpc::ServerWriter<v1::CompareJobsResponse>* writer) override {
    return ForCaller(backend_, *context, [&](const Caller& caller) {
      return Compare(caller, *request, StreamTo(backend_, context, writer));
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
    ASSIGN_OR_RETURN(const Job last, RequireJob(backend_, out.last_job()));
    *out.mutable_last_submit_time() = ToMessage(last.submit_time);
    return absl::OkStatus();
  }

  absl::Status Compare(const Caller& caller,
                       const v1::CompareJobsRequest& request,
                       const Stream<v1::CompareJobsResponse>& stream) const {
    ASSIGN_OR_RETURN(const std::set<JobId> ids,
                     JobsToCompare(backend_, caller, request));
    for (const JobId id : ids) {
      ASSIGN_OR_RETURN(const v1::CompareJobsResponse summary,
                       Summarize(backend_, id));
      RETURN_IF_ERROR(stream.Send(summary));
    }
    return absl::OkStatus();
  }

  const Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeExperimentService(const Backend& backend) {
  return std::make_unique<ExperimentService>(backend);
}

}  // namespace muster::scheduler
