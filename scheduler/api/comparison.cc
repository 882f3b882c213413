#include "scheduler/api/comparison.h"

#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "absl/strings/str_cat.h"
#include "common/base/params.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/messages.h"
#include "scheduler/api/rights.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/metrics/job_events.h"
#include "scheduler/metrics/job_metrics.h"
#include "scheduler/metrics/ranking.h"

namespace muster::scheduler {
namespace {

constexpr int kMaxIdsToCompare = 10'000;

using Summaries = std::map<std::string, Summary>;

absl::StatusOr<std::map<JobId, Job>> JobsToCompare(
    Store& store, const Caller& caller, const v1::CompareJobsRequest& request) {
  if (request.ids_size() > kMaxIdsToCompare)
    return absl::InvalidArgumentError(
        absl::StrCat("ids: names more than ", kMaxIdsToCompare,
                     " jobs; name their experiment instead"));
  std::map<JobId, Job> jobs;
  const auto add = [&](const Job& job) {
    if (!job.array && MayRead(caller, job)) jobs.emplace(job.id, job);
    return absl::OkStatus();
  };
  if (!request.experiment().empty()) {
    RETURN_IF_ERROR(
        ForEachJob(store, {.experiment = request.experiment(), .limit = 1000},
                   JobId{}, add));
    if (jobs.empty())
      return absl::NotFoundError(
          absl::StrCat(caller.is_admin ? "no job" : "no job of your queues",
                       " is of the experiment '",
                       Printable(request.experiment().substr(0, 256)),
                       "'; `muster experiments` lists them"));
  }
  for (const int64_t id :
       std::set(request.ids().begin(), request.ids().end())) {
    RETURN_IF_ERROR(CheckMayRead(store, caller, id));
    ASSIGN_OR_RETURN(const Job job, RequireJob(store, id));
    RETURN_IF_ERROR(job.array ? ForEachElement(store, job, add) : add(job));
  }
  return jobs;
}

absl::StatusOr<std::optional<RankingGoal>> ChooseGoal(
    Store& store, const std::map<JobId, Job>& jobs,
    std::span<const Summaries> summaries) {
  std::set<JobId> sweeps;
  for (const auto& [id, job] : jobs) {
    if (job.element && job.element->is_trial) sweeps.insert(job.element->array);
  }
  std::optional<RankingGoal> shared;
  for (const JobId id : sweeps) {
    ASSIGN_OR_RETURN(const Job sweep, RequireJob(store, Number(id)));
    const RankingGoal goal = RankingGoal::Of(sweep.spec->sweep());
    if (shared && goal != *shared) return std::nullopt;
    shared = goal;
  }
  if (shared) return shared;
  std::map<std::string, int> reporters;
  for (const Summaries& of_job : summaries) {
    for (const auto& [name, summary] : of_job) ++reporters[name];
  }
  return GuessGoal(reporters);
}

// Fills in summaries, and remembers what it made of each name.
class SummaryWriter {
 public:
  explicit SummaryWriter(const std::optional<RankingGoal>& goal) {
    if (goal) directions_[goal->metric] = goal->maximize;
  }

  void Write(const Summaries& summaries,
             google::protobuf::Map<std::string, v1::MetricSummary>& metrics) {
    for (const auto& [name, summary] : summaries) {
      v1::MetricSummary& out = metrics[name];
      out.set_last(summary.last);
      out.set_last_step(summary.last_step);
      out.set_min(summary.min);
      out.set_max(summary.max);
      out.set_points(summary.points);
      const auto [known, is_new] = directions_.try_emplace(name);
      if (is_new) known->second = IsHigherBetter(name);
      const std::optional<bool>& maximize = known->second;
      if (!maximize) continue;
      out.set_maximize(*maximize);
      if (!std::isnan(summary.finite_min))
        out.set_best(*maximize ? summary.finite_max : summary.finite_min);
    }
  }

 private:
  std::map<std::string, std::optional<bool>> directions_;
};

}  // namespace

absl::Status CompareJobs(Store& store, LogStore& logs, const Caller& caller,
                         const v1::CompareJobsRequest& request,
                         const Stream<v1::CompareJobsResponse>& stream) {
  ASSIGN_OR_RETURN(const auto jobs, JobsToCompare(store, caller, request));
  std::vector<Summaries> summaries;
  std::vector<Params> params;
  for (const auto& [id, job] : jobs) {
    if (stream.is_cancelled()) return absl::CancelledError();
    ASSIGN_OR_RETURN(const JobEvents events, JobEvents::Read(logs, job));
    ASSIGN_OR_RETURN(summaries.emplace_back(), SummarizeJob(events));
    params.push_back(events.ParamsOfJob());
  }
  std::optional<RankingGoal> goal =
      RankingGoal{request.goal().metric(), request.goal().maximize(),
                  request.goal().by_best()};
  if (goal->metric.empty()) {
    ASSIGN_OR_RETURN(goal, ChooseGoal(store, jobs, summaries));
  }
  std::vector<RankedJob> ranked_jobs;
  for (const auto& [id, job] : jobs) {
    const Summaries& own = summaries[ranked_jobs.size()];
    ranked_jobs.push_back({id, job.State(),
                           goal && own.contains(goal->metric)
                               ? goal->ResultOf(own.at(goal->metric))
                               : NAN});
  }
  const bool maximize = goal && goal->maximize;
  const std::optional<size_t> best = BestOf(ranked_jobs, maximize);
  std::vector<int> places(ranked_jobs.size());
  for (int place = 0; const size_t i : InRankedOrder(ranked_jobs, maximize))
    places[i] = ++place;

  SummaryWriter writer(goal);
  for (size_t i = 0; i < ranked_jobs.size(); ++i) {
    v1::CompareJobsResponse response;
    Restrict(caller,
             *response.mutable_job() = ToApi(jobs.at(ranked_jobs[i].id)));
    response.mutable_params()->insert(params[i].begin(), params[i].end());
    writer.Write(summaries[i], *response.mutable_metrics());
    if (goal) {
      response.mutable_goal()->set_metric(goal->metric);
      response.mutable_goal()->set_maximize(goal->maximize);
      response.mutable_goal()->set_by_best(goal->by_best);
    }
    if (!std::isnan(ranked_jobs[i].result))
      response.set_result(ranked_jobs[i].result);
    response.set_place(places[i]);
    response.set_is_best(best == i);
    RETURN_IF_ERROR(stream.Send(response));
  }
  return absl::OkStatus();
}

absl::Status ListRuns(Store& store, LogStore& logs,
                      const v1::ListRunsRequest& request,
                      const Stream<v1::ListRunsResponse>& stream) {
  ASSIGN_OR_RETURN(const Job job, RequireSingleJob(store, request.job()));
  ASSIGN_OR_RETURN(const JobEvents events, JobEvents::Read(logs, job));
  std::map<std::string, Summaries> summaries;
  RETURN_IF_ERROR(ForEachPoint(
      events, {.of = WantedCurves::Of::kEveryRun}, [&](const Points& points) {
        summaries[std::string(points.run)][std::string(points.name)].Add(
            points);
        return absl::OkStatus();
      }));
  std::map<std::string, Params> params = events.ParamsOfRuns();
  SummaryWriter writer(std::nullopt);
  for (const Run& run : events.runs()) {
    v1::ListRunsResponse response;
    v1::Run& out = *response.mutable_run();
    out.set_id(run.id);
    out.set_name(run.name);
    out.set_parent(run.parent);
    out.set_status(run.status);
    out.set_attempt(run.attempt);
    out.set_rank(run.rank);
    out.set_folder(run.folder);
    out.mutable_params()->insert(params[run.id].begin(), params[run.id].end());
    writer.Write(summaries[run.id], *out.mutable_metrics());
    RETURN_IF_ERROR(stream.Send(response));
  }
  return absl::OkStatus();
}

}  // namespace muster::scheduler
