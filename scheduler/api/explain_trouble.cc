#include "scheduler/api/explain_trouble.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "scheduler/api/stack_calls.h"
#include "scheduler/diagnosis/known_errors.h"
#include "scheduler/diagnosis/leaks.h"
#include "scheduler/diagnosis/straggler.h"

namespace muster::scheduler {
namespace {

// An error's first line can lie far above the end of its C++ stack.
constexpr int64_t kErrorSearchedBytes = 32 * kKiB;
// Memory also grows steadily while a program starts.
constexpr absl::Duration kRunToJudgeLeaks = absl::Minutes(10);

struct StackFinding {
  std::string words;  // Empty if the stacks show nothing amiss.
  std::optional<int> rank;
  std::string advice;
  bool is_deadlock = false;
};

StackFinding JudgeStacks(const JobStacks& stacks, bool is_stalled) {
  const bool any_waits = AnyRankWaits(stacks);
  if (!is_stalled && !(any_waits && StoodStill(stacks))) {
    std::optional<Straggler> straggler = FindStraggler(stacks);
    if (!straggler) return {};
    return {std::move(straggler->words), straggler->rank,
            "If it is the same rank each time, it has more work than the "
            "others, or a slower GPU or disk, or it shares its CPUs."};
  }
  const v1::GetStacksResponse grouped = GroupStacks(stacks);
  StackFinding finding = {.words = grouped.summary(), .is_deadlock = any_waits};
  if (grouped.has_odd_rank()) finding.rank = grouped.odd_rank();
  if (!any_waits) return finding;
  if (!is_stalled && !AllRanksWait(stacks)) {
    finding.is_deadlock = false;
    finding.advice =
        "No rank moved on in the seconds that Muster watched, so that one is "
        "slow or stuck.";
    return finding;
  }
  finding.advice =
      grouped.groups_size() > 1
          ? "A collective ends only once every rank has called it, and all "
            "must call the same ones in the same order."
          : "If it stays so, the ranks have called different numbers of "
            "collectives, or the network between them has failed.";
  return finding;
}

std::optional<int> DiagnoseLimit(const LogStore& logs, const Job& job,
                                 const Attempt& attempt, const Task& task,
                                 Outcome& outcome) {
  const Failure& failure = *task.status.failure;
  const bool hung = failure.kind == FailureKind::kHung;
  // Those of a stall that it came out of say nothing about its end.
  const JobStacks stacks =
      KeptStacks(logs, job, attempt, failure.time - absl::Minutes(1));
  if (stacks.captures.empty()) return std::nullopt;
  const StackFinding finding = JudgeStacks(
      stacks, hung || task.status.silence.level >= Silence::Level::kStalled);
  if (!finding.words.empty())
    outcome.words = absl::StrCat(finding.words, "; it ", outcome.words);
  if (finding.is_deadlock) {
    outcome.advice = finding.advice + " More time would hardly help.";
    outcome.rerun_with = "";
  }
  if (job.end_time)
    absl::StrAppend(&outcome.advice, outcome.advice.empty() ? "" : " ",
                    "`muster stacks ", Number(job.id),
                    "` shows where its ranks were just before.");
  return finding.rank;
}

}  // namespace

absl::Status ExplainRunningJob(const LogStore& logs, const Job& job,
                               JobStacks fresh,
                               v1::ExplainJobResponse& response) {
  const Attempt& attempt = *job.LiveAttempt();
  const std::optional<absl::Time> stalled = attempt.StalledSince();
  if (stalled && fresh.captures.empty())
    fresh = KeptStacks(logs, job, attempt, *stalled);
  const StackFinding finding = JudgeStacks(fresh, stalled.has_value());
  if (!finding.words.empty()) {
    response.add_details(absl::StrCat(
        "It has ", absl::StripPrefix(response.summary(), "it has "), "."));
    response.set_summary(finding.words);
    if (!finding.advice.empty()) response.add_details(finding.advice);
  }
  if (finding.words.empty() && !fresh.exited_ranks.empty())
    response.add_details(absl::StrCat("It runs on without ",
                                      NameRanks(fresh.exited_ranks),
                                      ", which exited with status 0."));
  if (finding.rank) {
    response.set_attempt(attempt.number);
    response.set_rank(*finding.rank);
    response.clear_last_lines();
    response.clear_node();
    if (const Task* task = job.TaskOfRank(attempt, *finding.rank))
      response.set_node(task->allocation.node);
  }
  if (stalled && !job.spec->message.has_hang_timeout())
    response.add_details(
        "Muster lets it run. With --hang-timeout, such a job is started "
        "again.");
  if (stalled || !finding.words.empty())
    response.set_remedy(absl::StrCat("muster stacks ", Number(job.id)));
  if (absl::Now() - *attempt.start_time < kRunToJudgeLeaks)
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const Leaks leaks, FindLeaks(logs, job.id, attempt));
  for (const std::string& leak : {leaks.in_main_memory, leaks.in_gpu_memory}) {
    if (!leak.empty()) response.add_details(leak);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<int>> DiagnoseFailure(const LogStore& logs,
                                                   const Job& job,
                                                   const Attempt& attempt,
                                                   const Task& task,
                                                   Outcome& outcome) {
  const Failure& failure = *task.status.failure;
  if (failure.kind == FailureKind::kHung ||
      failure.kind == FailureKind::kTimeLimit)
    return DiagnoseLimit(logs, job, attempt, task, outcome);
  const KnownError* error = nullptr;
  if (failure.rank) {
    ASSIGN_OR_RETURN(
        const std::string log,
        LogStore::LastBytes(logs.RankLog(job.id, attempt.number, *failure.rank),
                            kErrorSearchedBytes));
    error = RecogniseError(log);
    if (const std::optional<MpiFailure> mpi = FindMpiFailure(log)) {
      const Outcome killed = OutcomeOfSignal(mpi->signal);
      absl::StrAppend(&outcome.words, ", since MPI rank ", mpi->rank,
                      mpi->signal == 0 ? " failed" : " was " + killed.words);
      if (!killed.advice.empty()) outcome.advice = killed.advice;
    }
  }
  if (error != nullptr) {
    absl::StrAppend(&outcome.words, ": ", error->cause);
    outcome.advice = error->advice;
  }
  if (const auto early = std::ranges::find_if(
          attempt.tasks,
          [](const Task& other) { return other.status.completed; });
      error != nullptr && error->kind == KnownError::Kind::kPeerLost &&
      early != attempt.tasks.end())
    absl::StrAppend(&outcome.words, ", and rank ", early->first_rank,
                    " had exited with status 0");
  const bool lacked_gpu_memory =
      error != nullptr && error->kind == KnownError::Kind::kGpuMemory;
  if (!lacked_gpu_memory && failure.kind != FailureKind::kOutOfMemory)
    return std::nullopt;
  logs.Restore(job.id, LogKind::kMetrics).IgnoreError();
  const Leaks leaks = FindLeaks(logs, job.id, attempt).value_or(Leaks());
  if (const std::string& leak =
          lacked_gpu_memory ? leaks.in_gpu_memory : leaks.in_main_memory;
      !leak.empty())
    outcome.advice = absl::StrCat(leak, " ", outcome.advice);
  return std::nullopt;
}

}  // namespace muster::scheduler
