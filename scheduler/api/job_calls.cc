#include "scheduler/api/job_calls.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/job_spec.h"
#include "google/protobuf/util/message_differencer.h"
#include "scheduler/api/messages.h"
#include "scheduler/api/paging.h"
#include "scheduler/api/signature.h"
#include "scheduler/api/update_mask.h"
#include "scheduler/api/waiting.h"

namespace muster::scheduler {
namespace {

constexpr size_t kMaxRequestIdBytes = 128;

// Adds what is not stored, since it changes with every pass.
void AddNewsFromCore(const Backend& backend, std::vector<v1::Job*> jobs) {
  std::erase_if(jobs, [](const v1::Job* job) {
    return job->has_elements() ? job->has_end_time()
                               : job->state() != v1::JOB_STATE_QUEUED;
  });
  if (jobs.empty()) return;
  const absl::Status status = backend.engine.Call([&](Cluster& cluster) {
    cluster.Reconsider();
    for (v1::Job* shown : jobs) {
      const std::optional<Job> job = FindLiveJob(cluster, JobId{shown->id()});
      if (job && job->array) {
        v1::ArrayProgress& elements = *shown->mutable_elements();
        elements.set_running(std::min(
            elements.waiting(),
            static_cast<int>(cluster.state().array_use.at(job->id).jobs)));
        elements.set_waiting(elements.waiting() - elements.running());
      }
      if (!job || job->State() != JobState::kQueued) continue;
      const Waiting waiting = WhyWaiting(cluster, *job);
      shown->set_reason(waiting.summary);
      shown->set_reason_code(waiting.reason);
    }
    return absl::OkStatus();
  });
  if (status.ok()) return;
  for (v1::Job* shown : jobs) shown->set_reason(status.message());
}

absl::StatusOr<Checkpoint> CheckpointToResume(const Backend& backend,
                                              int64_t id,
                                              const std::string& name) {
  ASSIGN_OR_RETURN(const Job job, RequireSingleJob(backend, id));
  // A live job drops its old checkpoints.
  if (!job.end_time)
    return absl::FailedPreconditionError(
        absl::StrCat("job ", id,
                     " has not ended, so its checkpoints may yet change; wait "
                     "for it, or `muster cancel ",
                     id, "`"));
  if (job.checkpoints.empty())
    return absl::FailedPreconditionError(
        absl::StrCat("job ", id,
                     " committed no checkpoint; without --resume it starts "
                     "from the beginning"));
  std::vector<std::string> names;
  for (const Checkpoint& checkpoint : std::views::reverse(job.checkpoints)) {
    if (name.empty() || checkpoint.name == name) return checkpoint;
    names.push_back(checkpoint.name);
  }
  return absl::NotFoundError(absl::StrCat(
      "job ", id, " has no checkpoint '", Printable(name.substr(0, 200)),
      "'; it has ", ListSome(names, names.size())));
}

// The core forgets a job that has ended, so it is told of those. It refuses if
// another has ended meanwhile.
absl::StatusOr<JobId> SubmitAfterDependencies(const Backend& backend,
                                              Submission submission) {
  if (submission.spec.after.empty())
    return backend.engine.Submit(std::move(submission));
  while (true) {
    for (const Dependency& after : submission.spec.after) {
      const absl::StatusOr<Job> job = RequireJob(backend, Number(after.job));
      if (absl::IsNotFound(job.status()))
        return absl::InvalidArgumentError(At("after", job.status()).message());
      RETURN_IF_ERROR(job.status());
      if (job->end_time) submission.endings[after.job] = job->State();
    }
    absl::StatusOr<JobId> id = backend.engine.Submit(submission);
    if (!absl::IsAborted(id.status())) return id;
  }
}

struct Page {
  std::vector<Job> jobs;
  std::optional<JobId> next_before;
};

absl::StatusOr<Page> ReadPage(const Backend& backend, JobQuery query) {
  Page page;
  ASSIGN_OR_RETURN(page.jobs, backend.store.ListJobs(query));
  if (page.jobs.empty()) return page;
  query.before = page.jobs.back().id;
  query.limit = 1;
  ASSIGN_OR_RETURN(const std::vector<Job> more, backend.store.ListJobs(query));
  if (!more.empty()) page.next_before = query.before;
  return page;
}

// One at a time, since most may have no row.
absl::StatusOr<Page> ReadElements(const Backend& backend, int64_t array_id,
                                  const JobQuery& query) {
  ASSIGN_OR_RETURN(const Job array, RequireJob(backend, array_id));
  if (!array.array)
    return absl::InvalidArgumentError(
        absl::StrCat("array: job ", array_id, " is no array; `muster show ",
                     array_id, "` shows it"));
  Page page;
  if (!query.experiment.empty() && query.experiment != array.spec->experiment)
    return page;
  const auto spec_bytes = static_cast<int64_t>(ToApi(array).ByteSizeLong());
  int64_t id = std::min(Number(query.before) - 1, Number(array.LastId()));
  for (int64_t left = std::min<int64_t>(query.limit, 1 + (kMiB / spec_bytes));
       left > 0 && id > array_id; --left, --id) {
    ASSIGN_OR_RETURN(Job job, RequireJob(backend, id));
    if (query.states.empty() ||
        std::ranges::count(query.states, job.State()) > 0)
      page.jobs.push_back(std::move(job));
  }
  if (id > array_id) page.next_before = JobId{id + 1};
  return page;
}

// The replies of several calls are just the job.
template <typename Response>
absl::StatusOr<Response> JobResponse(const Backend& backend, int64_t id) {
  ASSIGN_OR_RETURN(const Job job, RequireJob(backend, id));
  Response response;
  *response.mutable_job() = ToApi(job);
  AddNewsFromCore(backend, {response.mutable_job()});
  return response;
}

}  // namespace

absl::StatusOr<Job> RequireJob(const Backend& backend, int64_t id) {
  ASSIGN_OR_RETURN(std::optional<Job> job, backend.store.FindJob(JobId{id}));
  if (!job)
    return absl::NotFoundError(absl::StrCat(
        "there is no job ", id, "; `muster jobs --all` lists them"));
  return *std::move(job);
}

absl::StatusOr<Job> RequireSingleJob(const Backend& backend, int64_t id) {
  ASSIGN_OR_RETURN(Job job, RequireJob(backend, id));
  if (!job.array) return job;
  return absl::FailedPreconditionError(absl::StrCat(
      "job ", id, " is an array; name one of its elements, the jobs ", id + 1,
      " to ", Number(job.LastId())));
}

absl::StatusOr<v1::SubmitJobResponse> SubmitJob(
    const Backend& backend, const Caller& caller,
    const v1::SubmitJobRequest& request) {
  if (request.request_id().size() > kMaxRequestIdBytes) {
    return absl::InvalidArgumentError(absl::StrCat(
        "request_id: is longer than ", kMaxRequestIdBytes, " bytes"));
  }
  v1::JobSpec spec = request.spec();
  RETURN_IF_ERROR(CompleteJobSpec(spec));
  Submission submission = {.spec = FromApi(spec),
                           .owner = caller.name,
                           .request_id = request.request_id()};
  RETURN_IF_ERROR(backend.files.CheckComplete(submission.spec));
  if (spec.resume_from() != 0) {
    ASSIGN_OR_RETURN(submission.resume_from,
                     CheckpointToResume(backend, spec.resume_from(),
                                        spec.resume_checkpoint()));
  }
  ASSIGN_OR_RETURN(const JobId id,
                   SubmitAfterDependencies(backend, std::move(submission)));
  return JobResponse<v1::SubmitJobResponse>(backend, Number(id));
}

absl::StatusOr<v1::GetJobResponse> GetJob(const Backend& backend,
                                          const v1::GetJobRequest& request) {
  return JobResponse<v1::GetJobResponse>(backend, request.id());
}

absl::StatusOr<v1::ListJobsResponse> ListJobs(
    const Backend& backend, const v1::ListJobsRequest& request) {
  JobQuery query = {.experiment = request.experiment()};
  ASSIGN_OR_RETURN(query.limit, PageSize(request));
  ASSIGN_OR_RETURN(const int64_t before, PageStart(request, INT64_MAX));
  query.before = JobId{before};
  for (const int state : request.states()) {
    if (state == v1::JOB_STATE_UNSPECIFIED || !v1::JobState_IsValid(state))
      return absl::InvalidArgumentError(
          absl::StrCat("states: ", state, " is no state"));
    query.states.push_back(static_cast<JobState>(state));
  }
  ASSIGN_OR_RETURN(const Page page,
                   request.array() == 0
                       ? ReadPage(backend, query)
                       : ReadElements(backend, request.array(), query));
  v1::ListJobsResponse response;
  std::vector<v1::Job*> shown;
  shown.reserve(page.jobs.size());
  for (const Job& job : page.jobs)
    shown.push_back(&(*response.add_jobs() = ToApi(job)));
  AddNewsFromCore(backend, std::move(shown));
  if (page.next_before)
    response.set_next_page_token(absl::StrCat(Number(*page.next_before)));
  return response;
}

absl::StatusOr<v1::UpdateJobResponse> UpdateJob(
    const Backend& backend, const v1::UpdateJobRequest& request) {
  ASSIGN_OR_RETURN(const Job stored, RequireJob(backend, request.id()));
  if (stored.element)
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", request.id(), " is an element; change its array, job ",
        Number(stored.element->array)));
  RETURN_IF_ERROR(backend.engine.Call([&](Cluster& cluster) {
    const std::shared_ptr<const JobSpec> old =
        FindLiveJob(cluster, stored.id).value_or(stored).spec;
    v1::JobSpec spec;
    Fill(*old, spec);
    if (old->time_limit_is_default) spec.clear_time_limit();
    RETURN_IF_ERROR(ApplyChange(
        request.spec(), request.update_mask(),
        {"name", "priority", "gpus", "nodes", "ddp", "procs_per_node", "cpus",
         "memory_bytes", "grace", "time_limit", "retries", "no_requeue",
         "hang_timeout", "queue", "preemptible", "gpu_model",
         "gpu_memory_bytes", "node_labels"},
        spec));
    RETURN_IF_ERROR(CompleteJobSpec(spec));
    return cluster.Change(stored.id, FromApi(spec));
  }));
  return JobResponse<v1::UpdateJobResponse>(backend, request.id());
}

absl::StatusOr<v1::CancelJobResponse> CancelJob(
    const Backend& backend, const Caller& caller,
    const v1::CancelJobRequest& request) {
  ASSIGN_OR_RETURN(const std::string cancellation,
                   Signed("cancelled", caller, request.comment()));
  RETURN_IF_ERROR(backend.engine.Call([&](Cluster& cluster) {
    cluster.Cancel(JobId{request.id()}, cancellation);
    return absl::OkStatus();
  }));
  return JobResponse<v1::CancelJobResponse>(backend, request.id());
}

absl::StatusOr<v1::HoldJobResponse> HoldJob(const Backend& backend,
                                            const Caller& caller,
                                            const v1::HoldJobRequest& request) {
  ASSIGN_OR_RETURN(const std::string hold, Signed("held", caller, ""));
  RETURN_IF_ERROR(backend.engine.Call([&](Cluster& cluster) {
    cluster.Hold(JobId{request.id()}, hold, request.stop());
    return absl::OkStatus();
  }));
  ASSIGN_OR_RETURN(v1::HoldJobResponse response,
                   JobResponse<v1::HoldJobResponse>(backend, request.id()));
  if (!response.job().has_end_time()) return response;
  return absl::FailedPreconditionError(absl::StrCat(
      "job ", request.id(), " has ended, so there is nothing to hold"));
}

absl::StatusOr<v1::ReleaseJobResponse> ReleaseJob(
    const Backend& backend, const v1::ReleaseJobRequest& request) {
  RETURN_IF_ERROR(backend.engine.Call([&](Cluster& cluster) {
    cluster.Release(JobId{request.id()});
    return absl::OkStatus();
  }));
  return JobResponse<v1::ReleaseJobResponse>(backend, request.id());
}

absl::Status WatchJob(const Backend& backend,
                      const v1::WatchJobRequest& request,
                      const Stream<v1::WatchJobResponse>& stream) {
  JobNotifier::Subscription changes(backend.notifier, JobId{request.id()});
  v1::WatchJobResponse sent;
  while (!stream.is_cancelled()) {
    ASSIGN_OR_RETURN(v1::WatchJobResponse current,
                     JobResponse<v1::WatchJobResponse>(backend, request.id()));
    if (!google::protobuf::util::MessageDifferencer::Equals(current, sent))
      RETURN_IF_ERROR(stream.Send(current));
    if (current.job().has_end_time()) return absl::OkStatus();
    sent = std::move(current);
    changes.Wait(kCancelCheckInterval);
  }
  return absl::CancelledError();
}

}  // namespace muster::scheduler
