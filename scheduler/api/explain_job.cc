#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/outcome.h"

namespace muster::scheduler {
namespace {

constexpr int kLastLines = 10;
constexpr size_t kNodesNamed = 8;

// The nodes of the tasks that `matches` picks, as a list in words.
template <typename Predicate>
std::string NodesWhere(const Attempt& attempt, Predicate matches) {
  std::vector<std::string> names;
  for (const Task& task : attempt.tasks) {
    if (matches(task)) names.push_back(task.grant.node);
  }
  return ListSome(names, kNodesNamed);
}

void ExplainLiveJob(const Cluster& cluster, const Job& job, absl::Time now,
                    v1::ExplainJobResponse& response) {
  const Attempt* attempt = job.LiveAttempt();
  if (attempt == nullptr) {
    const WaitReason reason = cluster.ExplainWait(job);
    response.set_reason_code(static_cast<v1::Reason>(reason.kind));
    response.set_summary(reason.summary);
    response.mutable_details()->Assign(reason.details.begin(),
                                       reason.details.end());
    return;
  }
  const auto short_of = [&](Phase phase) {
    return NodesWhere(
        *attempt, [=](const Task& task) { return task.status.phase < phase; });
  };
  if (job.State() == JobState::kStarting) {
    response.set_summary("its files are being staged on " +
                         short_of(attempt->goal == Goal::kPrepare
                                      ? Phase::kReady
                                      : Phase::kRunning));
  } else if (job.State() == JobState::kRunning) {
    response.set_summary(absl::StrCat(
        "it has run for ", RoundedDuration(now - *attempt->start_time), " on ",
        short_of(Phase::kExited)));
  } else if (attempt->SlowestPhase() < Phase::kExited) {
    response.add_details(absl::StrCat(
        "Its processes on ", short_of(Phase::kExited), " have ",
        RoundedDuration(job.spec->grace), " from SIGTERM to SIGKILL."));
  } else {
    response.add_details(
        absl::StrCat("Its logs and outputs on ", short_of(Phase::kFinished),
                     " are being stored. If that lasts, check that the "
                     "scheduler's disk has room for them."));
  }
  const std::string offline = NodesWhere(*attempt, [&](const Task& task) {
    return !task.IsFinished() &&
           !cluster.state().nodes.at(task.grant.node).IsOnline();
  });
  if (!offline.empty()) {
    response.add_details(
        absl::StrCat("No agent is connected on ", offline,
                     ". The job's processes there carry on, and their news "
                     "arrives when it is back. For a machine that is gone for "
                     "good: muster nodes remove --force NAME"));
  }
}

absl::Status ExplainFailure(const Backend& backend, const Job& job,
                            v1::ExplainJobResponse& response) {
  const Attempt& attempt = job.attempts.back();
  const Task* culprit = job.cancellation ? nullptr : attempt.Culprit();
  if (culprit == nullptr) return absl::OkStatus();
  response.set_node(culprit->grant.node);
  const std::optional<int> rank = culprit->status.failure->rank;
  if (!rank) return absl::OkStatus();
  response.set_rank(*rank);
  if (attempt.WorldSize() > 1)
    response.add_details(
        "It was the first to fail, and Muster stopped the ranks that were "
        "still running.");
  ASSIGN_OR_RETURN(
      *response.mutable_last_lines(),
      LogStore::LastLines(backend.logs.RankLog(job.id, attempt.number, *rank),
                          kLastLines));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::ExplainJobResponse> ExplainJob(
    const Backend& backend, const v1::ExplainJobRequest& request) {
  v1::ExplainJobResponse response;
  std::optional<Job> job;
  RETURN_IF_ERROR(backend.engine.Call([&](Cluster& cluster, absl::Time now) {
    const auto live = cluster.state().jobs.find(JobId{request.id()});
    if (live != cluster.state().jobs.end() && !live->second.end_time)
      ExplainLiveJob(cluster, job.emplace(live->second), now, response);
    return absl::OkStatus();
  }));
  if (!job) {
    ASSIGN_OR_RETURN(job, RequireJob(backend, request.id()));
  }
  response.set_id(request.id());
  response.set_state(static_cast<v1::JobState>(job->State()));
  const Outcome outcome = OutcomeOf(*job);
  if (!outcome.words.empty()) {
    response.set_reason_code(outcome.reason);
    response.set_summary(outcome.words);
  }
  if (job->attempts.empty()) return response;

  RETURN_IF_ERROR(ExplainFailure(backend, *job, response));
  if (!outcome.advice.empty()) response.add_details(outcome.advice);
  for (const Task& task : job->attempts.back().tasks) {
    for (const std::string& note : task.status.notes)
      response.add_details(absl::StrCat(task.grant.node, ": ", note));
  }
  return response;
}

}  // namespace muster::scheduler
