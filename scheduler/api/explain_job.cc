#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "common/base/secrets.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"
#include "scheduler/api/explain_trouble.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/outcome.h"
#include "scheduler/api/stack_calls.h"
#include "scheduler/api/waiting.h"
#include "scheduler/auth/caller.h"
#include "scheduler/core/attempt_result.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/engine/engine.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {
namespace {

constexpr int kLastLines = 10;
constexpr size_t kNodesNamed = 8;
constexpr int kMostIndicesNamed = 100;

// The nodes of the tasks that `matches` picks, as a list in words.
template <typename Predicate>
std::string NodesWhere(const Attempt& attempt, Predicate matches) {
  std::vector<std::string> names;
  for (const Task& task : attempt.tasks) {
    if (matches(task)) names.push_back(task.allocation.node);
  }
  return ListSome(names, kNodesNamed);
}

void AddForecast(const Cluster& cluster, const Job& job,
                 v1::ExplainJobResponse& response) {
  const WaitForecast forecast = cluster.Forecast(job);
  for (const std::string& detail : forecast.details)
    response.add_details(detail);
  response.set_jobs_ahead(forecast.jobs_ahead);
  for (const JobId id : forecast.first_ahead)
    response.add_first_ahead(Number(id));
  if (forecast.starts_in) {
    *response.mutable_estimated_start_time() =
        ToMessage(cluster.now() + *forecast.starts_in);
    response.add_details(absl::StrCat(
        "It should start within ",
        RoundedDuration(std::max(*forecast.starts_in, absl::Seconds(1))),
        ", unless a new job goes first."));
  }
  if (forecast.starts_now_with.empty()) return;
  response.add_details(
      absl::StrCat("It would fit now with ",
                   absl::StrJoin(forecast.starts_now_with, ", or with "), "."));
  const Job& whole =
      job.element ? cluster.state().jobs.at(job.element->array) : job;
  if (whole.State() == JobState::kQueued)
    response.set_remedy(absl::StrCat("muster change ", Number(whole.id), " ",
                                     forecast.starts_now_with.front()));
}

void ExplainWaitingJob(const Cluster& cluster, const Job& job,
                       v1::ExplainJobResponse& response) {
  const Waiting waiting = WhyWaiting(cluster, job);
  response.set_reason_code(waiting.reason);
  response.set_summary(waiting.summary);
  response.set_remedy(waiting.remedy);
  for (const std::string& detail : waiting.details)
    response.add_details(detail);
  if (!cluster.state().waiting.contains(job.id)) return;
  AddForecast(cluster, job, response);
  for (const std::string& closure : DescribeClosures(cluster, *job.spec))
    response.add_details(closure);
}

void ExplainLiveArray(const Cluster& cluster, const Job& array,
                      v1::ExplainJobResponse& response) {
  const Job* next = NextElement(cluster, array);
  if (array.hold || !array.awaited.empty()) next = &array;
  if (next != nullptr) ExplainWaitingJob(cluster, *next, response);
  if (array.State() == JobState::kQueued) return;
  const int64_t running = cluster.state().array_use.at(array.id).jobs;
  response.clear_reason_code();
  response.set_summary(absl::StrCat(
      "of its ",
      Count(array.spec->array->size(),
            array.spec->IsSweep() ? "trial" : "element"),
      ", ", array.array->Ended(), array.array->Ended() == 1 ? " has" : " have",
      " ended",
      array.array->failed > 0
          ? absl::StrCat(" (", array.array->failed, " failed)")
          : "",
      " and ", running, running == 1 ? " runs" : " run",
      next == nullptr ? "" : "; as for the next: " + response.summary()));
}

void ExplainLiveJob(const Cluster& cluster, const Job& job,
                    v1::ExplainJobResponse& response) {
  if (job.array) return ExplainLiveArray(cluster, job, response);
  const Attempt* attempt = job.LiveAttempt();
  if (attempt == nullptr) return ExplainWaitingJob(cluster, job, response);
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
    response.set_summary(
        absl::StrCat("it has run for ",
                     RoundedDuration(cluster.now() - *attempt->start_time),
                     " on ", short_of(Phase::kExited)));
  } else if (attempt->SlowestPhase() < Phase::kExited) {
    response.add_details(absl::StrCat(
        "Its processes on ", short_of(Phase::kExited), " have ",
        RoundedDuration(job.spec->grace), " from SIGTERM to SIGKILL."));
  } else {
    response.add_details(absl::StrCat("Its logs and outputs on ",
                                      short_of(Phase::kFinished),
                                      " are being stored."));
  }
  for (const Task& task : attempt->tasks) {
    const std::optional<absl::Duration> left =
        cluster.nodes().TimeoutLeft(task.allocation.node);
    if (task.IsFinished() || !left) continue;
    response.add_details(absl::StrCat(
        "No agent is connected on ", task.allocation.node,
        ". The job's processes there carry on, and their news arrives when it "
        "is back. Otherwise the node counts as lost in ",
        RoundedDuration(*left), "."));
    break;
  }
  if (job.hold)
    response.add_details(absl::StrCat("It is ", *job.hold,
                                      ", so no further attempt would start."));
}

// For an elastic job that runs.
std::string DescribeSize(const Job& job) {
  const int gpus = job.LiveAttempt()->Gpus();
  const int least = job.spec->demand.gpus;
  const int most = job.spec->larger.back().gpus;
  std::string text = absl::StrCat("It has ", Count(gpus, "GPU"), ", of the ",
                                  least, " to ", most, " that it can use.");
  if (!job.HasCheckpointed())
    return text + " It keeps this size until it has saved a checkpoint.";
  if (gpus > least)
    absl::StrAppend(&text, " It shrinks if another job needs the ",
                    gpus - least, " that it has borrowed.");
  if (gpus < most)
    absl::StrAppend(&text,
                    " It grows after a checkpoint, once there has been "
                    "room for ",
                    2 * gpus, " for a while.");
  return text;
}

std::string DescribeRetryDecision(const Job& job, const Attempt& attempt) {
  if (attempt.IsResized()) return "";
  if (attempt.falls_back)
    return " Its files may have held half a checkpoint, so it gets one try "
           "from those that were saved before, which uses no retry.";
  switch (attempt.retry_decision) {
    case RetryDecision::kRetry:
      return absl::StrCat(" It used retry ", RetriesUsed(job, attempt.number),
                          " of ", job.spec->message.retries(), ".");
    case RetryDecision::kRequeue:
      return " It was requeued, which uses no retry.";
    default:
      return "";
  }
}

std::string DescribeStart(const Job& job, const Attempt& attempt) {
  if (attempt.resumed_from)
    return ", from the checkpoint " + attempt.resumed_from->name;
  if (!attempt.restored) return "";
  const Save& save = *attempt.restored;
  return absl::StrCat(", from the ", FormatSize(save.size_bytes), " that ",
                      save.job == job.id
                          ? absl::StrCat("attempt ", save.attempt)
                          : absl::StrCat("job ", Number(save.job)),
                      " saved");
}

// What the next attempt has to do again.
std::string DescribeLoss(const Job& job, const Attempt& attempt) {
  if (!attempt.start_time || !attempt.end_time ||
      CauseOf(attempt) == Cause::kCompleted ||
      (attempt.checkpointed && !attempt.progress_time) ||
      (attempt.IsResized() &&
       attempt.progress_time >= attempt.interruption->time &&
       !job.checkpoints.empty()))
    return "";
  const absl::Duration lost =
      *attempt.end_time -
      std::max(*attempt.start_time,
               attempt.progress_time.value_or(absl::InfinitePast()));
  if (lost < absl::Seconds(1)) return "";
  if (job.spec->message.start_over())
    return " Its work is lost, since the job has --start-over.";
  return absl::StrCat(" It lost ", RoundedDuration(lost),
                      attempt.progress_time
                          ? ", the time since its last checkpoint."
                          : ", since no checkpoint of it was saved.");
}

std::string TellStory(const Job& job, const Attempt& attempt) {
  std::string story = absl::StrCat(
      "Attempt ", attempt.number, " on ",
      job.spec->IsElastic() ? Count(attempt.Gpus(), "GPU") + " of " : "",
      NodesWhere(attempt, [](const Task&) { return true; }));
  story += DescribeStart(job, attempt);
  if (attempt.start_time && attempt.end_time)
    absl::StrAppend(&story, ", after ",
                    RoundedDuration(*attempt.end_time - *attempt.start_time));
  const std::string words = OutcomeOf(job, attempt).words;
  return absl::StrCat(story, ": ", words.empty() ? "under way" : words, ".",
                      DescribeLoss(job, attempt),
                      DescribeRetryDecision(job, attempt));
}

// Adds the rank, the node and the last lines of the latest attempt that failed,
// unless the job has since come to another end.
absl::Status ExplainFailure(LogStore& logs, const Job& job, Outcome& outcome,
                            v1::ExplainJobResponse& response) {
  if (job.IsCancelled()) return absl::OkStatus();
  const bool is_under_way =
      job.State() == JobState::kStarting || job.State() == JobState::kRunning;
  if (is_under_way && job.attempts.size() == 1) return absl::OkStatus();
  const Attempt& attempt = *(job.attempts.end() - (is_under_way ? 2 : 1));
  const Task* task = TaskAtFault(attempt);
  if (task == nullptr) return absl::OkStatus();
  const Failure& failure = *task->status.failure;
  if (failure.rank && attempt.WorldSize() > 1 && !job.spec->message.mpi() &&
      job.State() >= JobState::kStopping)
    response.add_details(
        "It was the first to fail, and Muster stopped the ranks that were "
        "still running.");
  response.set_attempt(attempt.number);
  response.set_node(task->allocation.node);
  // The cause is worth telling without them.
  logs.Restore(job.id, LogKind::kOutput).IgnoreError();
  const bool goes_on = job.State() < JobState::kStopping;
  Outcome earlier = OutcomeOf(job, attempt);
  const std::string plain_words = earlier.words;
  ASSIGN_OR_RETURN(
      const std::optional<int> odd_rank,
      DiagnoseFailure(logs, job, attempt, *task, goes_on ? earlier : outcome));
  if (earlier.words != plain_words)
    response.add_details(absl::StrCat(
        "In attempt ", attempt.number, ": ", earlier.words, ".",
        job.State() == JobState::kRunning && job.LiveAttempt()->StalledSince()
            ? ""
            : " " + earlier.advice));
  // Where no one process is at fault, the node's first tells how far it came.
  int rank = failure.rank.value_or(task->first_rank);
  if (const Task* odd =
          odd_rank ? job.TaskOfRank(attempt, *odd_rank) : nullptr) {
    rank = *odd_rank;
    response.set_rank(rank);
    response.set_node(odd->allocation.node);
  }
  ASSIGN_OR_RETURN(*response.mutable_last_lines(),
                   LogStore::LastLines(
                       logs.RankLog(job.id, attempt.number, rank), kLastLines));
  if (failure.rank || !response.last_lines().empty()) response.set_rank(rank);
  return absl::OkStatus();
}

void AddHistory(const Job& job, v1::ExplainJobResponse& response) {
  const Attempt& last = job.attempts.back();
  if (job.attempts.size() > 1 || last.IsFollowed() || last.resumed_from ||
      last.restored) {
    for (const Attempt& attempt : job.attempts)
      response.add_history(TellStory(job, attempt));
  }
  if (last.IsIncomplete())
    response.add_details(absl::StrCat(
        "Its log and outputs on ",
        NodesWhere(last,
                   [](const Task& task) { return task.status.incomplete; }),
        " are incomplete."));
  for (const Task& task : last.tasks) {
    for (const std::string& note : task.status.notes)
      response.add_details(absl::StrCat(task.allocation.node, ": ", note));
  }
}

// What may hold up the files of a job that starts or stops.
void ExplainTransfers(const JobStorage& storage, const Job& job,
                      v1::ExplainJobResponse& response) {
  const bool is_starting = job.State() == JobState::kStarting;
  if (!is_starting && job.State() != JobState::kStopping) return;
  if (std::ranges::count(storage.room.WaitingJobs(), job.id) > 0 ||
      !storage.room.CheckReserve().ok())
    response.add_details(
        "The scheduler's disk has no room for its files. `muster storage` "
        "shows "
        "what could be removed.");
  if (const ObjectStore::Signer* bucket = storage.files.blobs().signer()) {
    if (const absl::Status last = bucket->LastResult(); !last.ok())
      response.add_details(
          absl::StrCat("Transfers wait, since ", last.message(), "."));
  }
  for (const auto& [name, input] : job.spec->message.inputs()) {
    if (is_starting && !input.bucket_url().empty())
      response.add_details(absl::StrCat(
          "Its input ", name, " comes from ", input.bucket_url(),
          ". If that store does not answer, the node tries for some minutes."));
  }
}

// Offers to run the elements again that did not succeed, if they are few enough
// to name.
absl::Status ExplainEndedArray(Store& store, const Job& array,
                               v1::ExplainJobResponse& response) {
  const int missing = array.array->failed + array.array->cancelled;
  if (array.array->failed > 0)
    response.add_details(absl::StrCat(
        "`muster why ", Number(array.array->first_failure),
        "` tells the story of the first that failed, and `muster jobs --array ",
        Number(array.id), " --state failed` lists all."));
  if (array.spec->IsSweep() || array.cancellation || missing == 0 ||
      missing > kMostIndicesNamed)
    return absl::OkStatus();
  ASSIGN_OR_RETURN(
      const std::vector<Job> failed,
      store.ListJobs({.states = {JobState::kFailed, JobState::kCancelled},
                      .before = JobId{Number(array.LastId()) + 1},
                      .limit = missing}));
  if (std::ssize(failed) < missing) return absl::OkStatus();
  const auto put_index = [](std::string* out, const Job& job) {
    absl::StrAppend(out, job.element->index);
  };
  const int limit = array.spec->array->limit();
  response.set_remedy(absl::StrCat(
      "muster rerun ", Number(array.id), " --array ",
      absl::StrJoin(failed.rbegin(), failed.rend(), ",", put_index),
      limit > 0 ? absl::StrCat("%", limit) : ""));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::ExplainJobResponse> ExplainJob(
    const JobStorage& storage, Engine& engine, ConnectedAgents& agents,
    const Caller& caller, const v1::ExplainJobRequest& request) {
  v1::ExplainJobResponse response;
  std::optional<Job> job;
  RETURN_IF_ERROR(engine.Inspect([&](const Cluster& cluster) {
    job = FindLiveJob(cluster, JobId{request.id()});
    if (job) ExplainLiveJob(cluster, *job, response);
    return absl::OkStatus();
  }));
  if (!job) {
    ASSIGN_OR_RETURN(job, RequireJob(storage.store, request.id()));
  }
  response.set_id(request.id());
  response.set_state(static_cast<v1::JobState>(job->State()));
  Outcome outcome = OutcomeOf(*job);
  ExplainTransfers(storage, *job, response);
  if (job->array && job->end_time)
    RETURN_IF_ERROR(ExplainEndedArray(storage.store, *job, response));
  if (!job->attempts.empty()) {
    RETURN_IF_ERROR(ExplainFailure(storage.logs, *job, outcome, response));
    if (!caller.MayChange(job->owner))
      MaskServerTokens(*response.mutable_last_lines());
    AddHistory(*job, response);
  }
  if (!outcome.words.empty()) {
    response.set_reason_code(outcome.reason);
    response.set_summary(outcome.words);
  }
  if (job->State() == JobState::kRunning && !job->array) {
    const Attempt& attempt = *job->LiveAttempt();
    const bool is_stalled = attempt.StalledSince().has_value();
    JobStacks fresh;
    // A launcher may have made several ranks of one process.
    if (request.watch_ranks() &&
        (is_stalled || attempt.WorldSize() > 1 || attempt.Gpus() > 1)) {
      ASSIGN_OR_RETURN(fresh, TakeStacks(storage.logs, engine, agents, *job,
                                         /*watch=*/!is_stalled));
    }
    RETURN_IF_ERROR(
        ExplainRunningJob(storage.logs, *job, std::move(fresh), response));
    if (job->spec->IsElastic()) response.add_details(DescribeSize(*job));
  }
  if (!job->end_time) return response;
  if (!outcome.advice.empty()) response.add_details(outcome.advice);
  if (!outcome.rerun_with) return response;
  if (!job->checkpoints.empty())
    response.add_details(absl::StrCat(
        "Its last checkpoint is ", job->checkpoints.back().name, " (",
        FormatSize(job->checkpoints.back().size_bytes), ")."));
  response.set_remedy(absl::StrCat("muster rerun ", request.id(),
                                   job->HasCheckpointed() ? " --resume" : "",
                                   *outcome.rerun_with));
  return response;
}

}  // namespace muster::scheduler
