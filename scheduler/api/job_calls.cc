#include "scheduler/api/job_calls.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/labels.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "google/protobuf/util/message_differencer.h"
#include "scheduler/api/cost.h"
#include "scheduler/api/messages.h"
#include "scheduler/api/paging.h"
#include "scheduler/api/rights.h"
#include "scheduler/api/signature.h"
#include "scheduler/api/usage.h"
#include "scheduler/api/waiting.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/ids.h"
#include "scheduler/retention/stored_job.h"
#include "scheduler/sweeps/trial_results.h"

namespace muster::scheduler {
namespace {

constexpr size_t kMostTagsSought = 8;

void AddLiveStatusFromCore(Engine& engine, std::vector<v1::Job*> jobs) {
  std::erase_if(jobs, [](const v1::Job* job) {
    return job->has_elements() ? job->has_end_time()
                               : job->state() != v1::JOB_STATE_QUEUED;
  });
  if (jobs.empty()) return;
  const absl::Status status = engine.Inspect([&](const Cluster& cluster) {
    for (v1::Job* shown : jobs) AddLiveStatus(cluster, *shown);
    return absl::OkStatus();
  });
  if (status.ok()) return;
  for (v1::Job* shown : jobs) shown->set_reason(status.message());
}

struct Page {
  std::vector<Job> jobs;
  std::optional<JobId> next_before;
};

absl::StatusOr<Page> ReadPage(Store& store, JobQuery query) {
  Page page;
  ASSIGN_OR_RETURN(page.jobs, store.ListJobs(query));
  if (page.jobs.empty()) return page;
  query.before = page.jobs.back().id;
  query.limit = 1;
  ASSIGN_OR_RETURN(const std::vector<Job> more, store.ListJobs(query));
  if (!more.empty()) page.next_before = query.before;
  return page;
}

// One at a time, since most may have no row.
absl::StatusOr<Page> ReadElements(Store& store, int64_t array_id,
                                  const JobQuery& query) {
  ASSIGN_OR_RETURN(const Job array, RequireJob(store, array_id));
  if (!array.array)
    return absl::InvalidArgumentError(
        absl::StrCat("array: job ", array_id, " is no array; `muster show ",
                     array_id, "` shows it"));
  Page page;
  if (!query.search.empty())
    return absl::InvalidArgumentError(
        "search does not go with array; give one of them");
  for (const auto& [wanted, actual] :
       {std::pair(query.experiment, array.spec->message.experiment()),
        {query.queue, array.spec->queue},
        {query.owner, array.owner}}) {
    if (!wanted.empty() && wanted != actual) return page;
  }
  const auto spec_bytes = static_cast<int64_t>(ToApi(array).ByteSizeLong());
  int64_t id = std::min(Number(query.before) - 1, Number(array.LastId()));
  for (int64_t left = std::min<int64_t>(query.limit, 1 + (kMiB / spec_bytes));
       left > 0 && id > array_id; --left, --id) {
    ASSIGN_OR_RETURN(Job job, RequireJob(store, id));
    const auto is_on_it = [&](const std::string& tag) {
      return std::ranges::count(job.spec->message.tags(), tag) > 0;
    };
    if ((query.states.empty() ||
         std::ranges::count(query.states, job.State()) > 0) &&
        std::ranges::all_of(query.tags, is_on_it))
      page.jobs.push_back(std::move(job));
  }
  if (id > array_id) page.next_before = JobId{id + 1};
  return page;
}

// The replies of several calls are just the job.
template <typename Response>
absl::StatusOr<Response> JobResponse(Store& store, Engine& engine, int64_t id) {
  Response response;
  ASSIGN_OR_RETURN(*response.mutable_job(), ShowJob(store, engine, id));
  return response;
}

}  // namespace

absl::StatusOr<Job> RequireJob(Store& store, int64_t id) {
  ASSIGN_OR_RETURN(std::optional<Job> job, store.FindJob(JobId{id}));
  if (!job)
    return absl::NotFoundError(absl::StrCat(
        "there is no job ", id, "; `muster jobs --all` lists them"));
  return *std::move(job);
}

absl::StatusOr<JobId> FindJobByName(Store& store, const Caller& caller,
                                    const std::string& name) {
  const bool is_last = name == "last";
  JobQuery query = {.owner = caller.name, .name = is_last ? "" : name};
  // An array stands for its elements, unless one was given a name of its own.
  const auto for_each = [&](absl::FunctionRef<bool(const Job&)> goes_on) {
    for (JobQuery next = query;; next.limit = 100) {
      ASSIGN_OR_RETURN(const std::vector<Job> page, store.ListJobs(next));
      if (page.empty()) return absl::OkStatus();
      for (const Job& job : page) {
        if ((is_last || !job.element || job.element->was_changed) &&
            !goes_on(job))
          return absl::OkStatus();
      }
      next.before = page.back().id;
    }
  };
  if (!is_last) {
    query.states = {JobState::kQueued, JobState::kStarting, JobState::kRunning,
                    JobState::kStopping};
    std::map<JobId, JobId> live;  // With the array or schedule that each is of.
    RETURN_IF_ERROR(for_each([&](const Job& job) {
      live[job.id] = job.element ? job.element->array
                                 : JobId{job.spec->message.scheduled_by()};
      return live.size() < 100;
    }));
    std::vector<int64_t> ids;
    for (const auto& [id, whole] : live) {
      if (!live.contains(whole)) ids.push_back(Number(id));
    }
    if (ids.size() == 1) return JobId{ids.front()};
    std::vector<std::string> numbers;
    numbers.reserve(ids.size());
    for (const int64_t id : ids) numbers.push_back(absl::StrCat(id));
    if (!ids.empty())
      return absl::FailedPreconditionError(absl::StrCat(
          "several of your jobs named '", Printable(name),
          "' have not ended: ", ListSome(numbers, 10), "; give an id"));
    query.states.clear();
  }
  query.limit = 1;
  std::optional<JobId> found;
  RETURN_IF_ERROR(for_each([&](const Job& job) {
    // A schedule's job may come at any time, and is not what was meant.
    if (is_last && job.spec->message.scheduled_by() != 0) return true;
    found = is_last && job.element ? job.element->array : job.id;
    return false;
  }));
  if (found) return *found;
  return absl::NotFoundError(
      is_last ? "you have no job yet, so there is no last one"
              : absl::StrCat(
                    "you have no job named '", Printable(name.substr(0, 256)),
                    "'; `muster jobs --all` lists their ids and names"));
}

absl::Status CheckNotSchedule(const Job& job) {
  if (!job.schedule) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "job ", Number(job.id), " is a schedule, which never runs itself; ",
      job.schedule->last_job == JobId{}
          ? "it has submitted no job yet"
          : absl::StrCat("its latest is job ",
                         Number(job.schedule->last_job))));
}

absl::StatusOr<Job> RequireSingleJob(Store& store, int64_t id) {
  ASSIGN_OR_RETURN(Job job, RequireJob(store, id));
  RETURN_IF_ERROR(CheckNotSchedule(job));
  if (!job.array) return job;
  return absl::FailedPreconditionError(absl::StrCat(
      "job ", id,
      job.spec->IsSweep() ? " is a sweep; name one of its trials"
                          : " is an array; name one of its elements",
      ", the jobs ", id + 1, " to ", Number(job.LastId())));
}

absl::StatusOr<v1::Job> ShowJob(Store& store, Engine& engine, int64_t id) {
  ASSIGN_OR_RETURN(const Job job, RequireJob(store, id));
  v1::Job shown = ToApi(job);
  AddLiveStatusFromCore(engine, {&shown});
  return shown;
}

absl::StatusOr<v1::GetJobResponse> GetJob(const JobStorage& storage,
                                          Engine& engine,
                                          const v1::GetJobRequest& request) {
  ASSIGN_OR_RETURN(const Job job, RequireJob(storage.store, request.id()));
  v1::GetJobResponse response;
  v1::Job& shown = *response.mutable_job() = ToApi(job);
  AddLiveStatusFromCore(engine, {&shown});
  RETURN_IF_ERROR(AddReadings(storage.logs, shown));
  if (job.spec->IsSweep()) {
    ASSIGN_OR_RETURN(const std::optional<BestTrial> best,
                     storage.best_trials.Find(job));
    if (best) {
      shown.mutable_elements()->set_best_id(Number(best->job.id));
      shown.mutable_elements()->set_best_value(best->result);
    }
  }
  if (const std::string& digest =
          job.spec->message.provenance().packages_digest();
      request.with_packages() && !digest.empty()) {
    RETURN_IF_ERROR(CheckNotExpired(storage.store, storage.catalog, job));
    ASSIGN_OR_RETURN(const std::string packages,
                     storage.files.blobs().ReadWhole(digest, kMiB));
    for (const std::string_view line :
         absl::StrSplit(packages, '\n', absl::SkipEmpty()))
      response.add_packages(Printable(line));
  }
  return response;
}

absl::StatusOr<v1::ListJobsResponse> ListJobs(
    Store& store, Engine& engine, const v1::ListJobsRequest& request) {
  JobQuery query = {.experiment = request.experiment(),
                    .queue = request.queue(),
                    .owner = request.owner(),
                    .search = request.search(),
                    .tags = {request.tags().begin(), request.tags().end()}};
  if (query.tags.size() > kMostTagsSought)
    return absl::InvalidArgumentError(
        absl::StrCat("tags: give at most ", kMostTagsSought));
  for (const std::string& tag : query.tags)
    RETURN_IF_ERROR(At("tag", CheckPlainName(tag)));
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
                       ? ReadPage(store, query)
                       : ReadElements(store, request.array(), query));
  v1::ListJobsResponse response;
  std::vector<v1::Job*> shown;
  shown.reserve(page.jobs.size());
  for (const Job& job : page.jobs)
    shown.push_back(&(*response.add_jobs() = ToApi(job)));
  AddLiveStatusFromCore(engine, std::move(shown));
  if (page.next_before)
    response.set_next_page_token(absl::StrCat(Number(*page.next_before)));
  return response;
}

absl::Status CheckHasAttempt(const Job& job, int attempt) {
  if (attempt >= 0 && attempt <= std::ssize(job.attempts))
    return absl::OkStatus();
  return absl::NotFoundError(absl::StrCat(
      "job ", Number(job.id), " has no attempt ", attempt, "; it has had ",
      Count(std::ssize(job.attempts), "attempt")));
}

absl::StatusOr<v1::CancelJobResponse> CancelJob(
    Store& store, Engine& engine, const Caller& caller,
    const v1::CancelJobRequest& request) {
  ASSIGN_OR_RETURN(std::string cancellation,
                   Signed("cancelled", caller, request.comment()));
  if (request.terminal_closed())
    cancellation = "the terminal that waited for it was closed";
  RETURN_IF_ERROR(engine.Call([&](Cluster& cluster) {
    cluster.jobs().Cancel(JobId{request.id()}, cancellation);
    return absl::OkStatus();
  }));
  return JobResponse<v1::CancelJobResponse>(store, engine, request.id());
}

absl::StatusOr<v1::HoldJobResponse> HoldJob(Store& store, Engine& engine,
                                            const Caller& caller,
                                            const v1::HoldJobRequest& request) {
  ASSIGN_OR_RETURN(const std::string hold, Signed("held", caller, ""));
  RETURN_IF_ERROR(engine.Call([&](Cluster& cluster) {
    const JobId id = JobId{request.id()};
    const Job before = FindLiveJob(cluster, id).value_or(Job());
    if (request.has_up_to_attempt() &&
        std::ssize(before.attempts) > request.up_to_attempt())
      return absl::OkStatus();
    cluster.jobs().Hold(id, hold, request.stop());
    if (request.release() && !before.hold) cluster.jobs().Release(id);
    return absl::OkStatus();
  }));
  ASSIGN_OR_RETURN(
      v1::HoldJobResponse response,
      JobResponse<v1::HoldJobResponse>(store, engine, request.id()));
  if (!response.job().has_end_time()) return response;
  return absl::FailedPreconditionError(absl::StrCat(
      "job ", request.id(), " has ended, so there is nothing to hold"));
}

absl::StatusOr<v1::ReleaseJobResponse> ReleaseJob(
    Store& store, Engine& engine, const v1::ReleaseJobRequest& request) {
  RETURN_IF_ERROR(engine.Call([&](Cluster& cluster) {
    cluster.jobs().Release(JobId{request.id()});
    return absl::OkStatus();
  }));
  return JobResponse<v1::ReleaseJobResponse>(store, engine, request.id());
}

Stepper<v1::WatchJobResponse> WatchJob(Store& store, Engine& engine,
                                       const v1::WatchJobRequest& request) {
  return [&, sent = v1::Job()](const Caller& caller,
                               bool job_may_have_changed) mutable
             -> absl::StatusOr<Step<v1::WatchJobResponse>> {
    Step<v1::WatchJobResponse> step;
    if (!job_may_have_changed) return step;
    ASSIGN_OR_RETURN(v1::Job current, ShowJob(store, engine, request.id()));
    Restrict(caller, current);
    if (google::protobuf::util::MessageDifferencer::Equals(current, sent))
      return step;
    step.is_last = current.has_end_time();
    *step.message.emplace().mutable_job() = sent = std::move(current);
    return step;
  };
}

}  // namespace muster::scheduler
