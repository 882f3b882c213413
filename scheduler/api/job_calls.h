// The calls of muster.v1.JobService, which documents them. Each may
// block.

#ifndef MUSTER_SCHEDULER_API_JOB_CALLS_H_
#define MUSTER_SCHEDULER_API_JOB_CALLS_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "muster/v1/job_service.pb.h"
#include "scheduler/api/connected_agents.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/stream.h"
#include "scheduler/api/submit_rules.h"
#include "scheduler/auth/access_store.h"
#include "scheduler/auth/caller.h"
#include "scheduler/core/job.h"
#include "scheduler/engine/engine.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/store/catalog.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

// NOT_FOUND, in words for the user, if there is none.
absl::StatusOr<Job> RequireJob(Store& store, int64_t id);
absl::Status CheckNotSchedule(const Job& job);
// As RequireJob, for what an array or a schedule lacks: logs, metrics, outputs
// and checkpoints.
absl::StatusOr<Job> RequireSingleJob(Store& store, int64_t id);
// As muster.v1.GetJobRequest.name.
absl::StatusOr<JobId> FindJobByName(Store& store, const Caller& caller,
                                    const std::string& name);
// 0, which stands for the last, passes too.
absl::Status CheckHasAttempt(const Job& job, int attempt);

// The job as the replies of calls have it.
absl::StatusOr<v1::Job> ShowJob(Store& store, Engine& engine, int64_t id);

// draft_job.cc
absl::StatusOr<v1::DraftJobResponse> DraftJob(
    Store& store, Catalog& catalog, const Caller& caller,
    const v1::DraftJobRequest& request);

// submit_jobs.cc
absl::StatusOr<v1::SubmitJobResponse> SubmitJob(
    const JobStorage& storage, Engine& engine, const SubmitRules& rules,
    const Caller& caller, const v1::SubmitJobRequest& request);
absl::StatusOr<v1::SubmitPipelineResponse> SubmitPipeline(
    const JobStorage& storage, Engine& engine, const SubmitRules& rules,
    const Caller& caller, const v1::SubmitPipelineRequest& request);

// job_calls.cc
absl::StatusOr<v1::GetJobResponse> GetJob(const JobStorage& storage,
                                          Engine& engine,
                                          const v1::GetJobRequest& request);
absl::StatusOr<v1::ListJobsResponse> ListJobs(
    Store& store, Engine& engine, const v1::ListJobsRequest& request);
absl::StatusOr<v1::CancelJobResponse> CancelJob(
    Store& store, Engine& engine, const Caller& caller,
    const v1::CancelJobRequest& request);
absl::StatusOr<v1::HoldJobResponse> HoldJob(Store& store, Engine& engine,
                                            const Caller& caller,
                                            const v1::HoldJobRequest& request);
absl::StatusOr<v1::ReleaseJobResponse> ReleaseJob(
    Store& store, Engine& engine, const v1::ReleaseJobRequest& request);
// The arguments of this and of StreamLogs must outlive the result.
Stepper<v1::WatchJobResponse> WatchJob(Store& store, Engine& engine,
                                       const v1::WatchJobRequest& request);

// update_job.cc
absl::StatusOr<v1::UpdateJobResponse> UpdateJob(
    const JobStorage& storage, Engine& engine, const Caller& caller,
    const v1::UpdateJobRequest& request);

// explain_job.cc
absl::StatusOr<v1::ExplainJobResponse> ExplainJob(
    const JobStorage& storage, Engine& engine, ConnectedAgents& agents,
    const Caller& caller, const v1::ExplainJobRequest& request);

// stream_logs.cc
Stepper<v1::StreamLogsResponse> StreamLogs(
    const JobStorage& storage, const v1::StreamLogsRequest& request);

// read_metrics.cc
absl::Status ReadMetrics(Store& store, LogStore& logs,
                         const v1::ReadMetricsRequest& request,
                         const Stream<v1::ReadMetricsResponse>& stream);

// output_calls.cc
absl::StatusOr<v1::ListOutputsResponse> ListOutputs(
    const JobStorage& storage, const Caller& caller,
    const v1::ListOutputsRequest& request);
absl::Status ReadOutputs(const JobStorage& storage, const Caller& caller,
                         const v1::ReadOutputsRequest& request,
                         const Stream<v1::ReadOutputsResponse>& stream);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_JOB_CALLS_H_
