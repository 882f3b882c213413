// The calls of muster.v1.JobService, which documents them. Each runs on a
// thread of its own, and may block.

#ifndef MUSTER_SCHEDULER_API_JOB_CALLS_H_
#define MUSTER_SCHEDULER_API_JOB_CALLS_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "muster/v1/job_service.pb.h"
#include "scheduler/api/backend.h"
#include "scheduler/api/stream.h"
#include "scheduler/auth/caller.h"

namespace muster::scheduler {

// NOT_FOUND, in words for the user, if there is none.
absl::StatusOr<Job> RequireJob(const Backend& backend, int64_t id);
// The same, for what an array lacks: logs, metrics, outputs and checkpoints.
absl::StatusOr<Job> RequireSingleJob(const Backend& backend, int64_t id);
// 0, which stands for the last, passes too.
absl::Status CheckHasAttempt(const Job& job, int attempt);

// The job as the replies of calls have it.
absl::StatusOr<v1::Job> ShowJob(const Backend& backend, int64_t id);

// draft_job.cc
absl::StatusOr<v1::DraftJobResponse> DraftJob(
    const Backend& backend, const Caller& caller,
    const v1::DraftJobRequest& request);

// submit_jobs.cc
absl::StatusOr<v1::SubmitJobResponse> SubmitJob(
    const Backend& backend, const Caller& caller,
    const v1::SubmitJobRequest& request);
absl::StatusOr<v1::SubmitPipelineResponse> SubmitPipeline(
    const Backend& backend, const Caller& caller,
    const v1::SubmitPipelineRequest& request);

// job_calls.cc
absl::StatusOr<v1::GetJobResponse> GetJob(const Backend& backend,
                                          const v1::GetJobRequest& request);
absl::StatusOr<v1::ListJobsResponse> ListJobs(
    const Backend& backend, const v1::ListJobsRequest& request);
absl::StatusOr<v1::UpdateJobResponse> UpdateJob(
    const Backend& backend, const Caller& caller,
    const v1::UpdateJobRequest& request);
absl::StatusOr<v1::CancelJobResponse> CancelJob(
    const Backend& backend, const Caller& caller,
    const v1::CancelJobRequest& request);
absl::StatusOr<v1::HoldJobResponse> HoldJob(const Backend& backend,
                                            const Caller& caller,
                                            const v1::HoldJobRequest& request);
absl::StatusOr<v1::ReleaseJobResponse> ReleaseJob(
    const Backend& backend, const v1::ReleaseJobRequest& request);
absl::Status WatchJob(const Backend& backend,
                      const v1::WatchJobRequest& request,
                      const Stream<v1::WatchJobResponse>& stream);

// explain_job.cc
absl::StatusOr<v1::ExplainJobResponse> ExplainJob(
    const Backend& backend, const Caller& caller,
    const v1::ExplainJobRequest& request);

// stream_logs.cc
absl::Status StreamLogs(const Backend& backend, const Caller& caller,
                        const v1::StreamLogsRequest& request,
                        const Stream<v1::StreamLogsResponse>& stream);

// read_metrics.cc
absl::Status ReadMetrics(const Backend& backend,
                         const v1::ReadMetricsRequest& request,
                         const Stream<v1::ReadMetricsResponse>& stream);

// output_calls.cc
absl::StatusOr<v1::ListOutputsResponse> ListOutputs(
    const Backend& backend, const Caller& caller,
    const v1::ListOutputsRequest& request);
absl::Status ReadOutputs(const Backend& backend, const Caller& caller,
                         const v1::ReadOutputsRequest& request,
                         const Stream<v1::ReadOutputsResponse>& stream);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_JOB_CALLS_H_
