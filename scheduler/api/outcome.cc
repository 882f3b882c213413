#include "scheduler/api/outcome.h"

#include <algorithm>
#include <array>
#include <csignal>

#include "absl/strings/str_cat.h"
#include "common/base/exit_codes.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"
#include "scheduler/core/attempt_result.h"

namespace muster::scheduler {
namespace {

struct SignalMeaning {
  int number;
  const char* name;
  const char* advice;
};

constexpr std::array<SignalMeaning, 12> kSignals = {{
    {SIGHUP, "SIGHUP", ""},
    {SIGINT, "SIGINT", ""},
    {SIGQUIT, "SIGQUIT", ""},
    {SIGILL, "SIGILL",
     "The program uses an instruction that this node's CPU lacks."},
    {SIGABRT, "SIGABRT",
     "The program gave up by itself; its last lines usually say why."},
    {SIGBUS, "SIGBUS", "A full /dev/shm is a common cause."},
    {SIGFPE, "SIGFPE", "The program divided a whole number by zero."},
    {SIGKILL, "SIGKILL",
     "Muster did not send it. If nobody else did, the node ran out of memory; "
     "`dmesg` there tells."},
    {SIGSEGV, "SIGSEGV",
     "The program crashed in native code. For Python, --env "
     "PYTHONFAULTHANDLER=1 shows where."},
    {SIGPIPE, "SIGPIPE", ""},
    {SIGTERM, "SIGTERM",
     "Muster did not send it: someone or something on the node did."},
    {SIGXFSZ, "SIGXFSZ", "A file outgrew the node's limit."},
}};

const char* AdviceOnExit(const JobSpec& spec, int exit_code) {
  if (exit_code == kExitToResume)
    return "That status asks to be resumed, but the job had saved no files.";
  if (spec.message.code_digest().empty())
    return "To add options to its command, put them after -- in the rerun.";
  return "If the fault is in the code, add --fresh-code to the rerun, in the "
         "folder where you fixed it.";
}

int64_t MemoryToTryNext(const JobSpec& spec, const Task& task) {
  if (spec.demand.memory_bytes > 0) return 2 * spec.demand.memory_bytes;
  // The node had no more to give, so twice as much may fit on none.
  const int64_t used =
      std::max(task.status.peak_memory_bytes, task.allocation.memory_bytes);
  constexpr int64_t kStep = 256 * kMiB;
  return ((used / 4 * 5 / kStep) + 1) * kStep;
}

Outcome OutcomeOfFailure(const JobSpec& spec, const Attempt& attempt,
                         const Task& task) {
  const Failure& failure = *task.status.failure;
  const std::string& node = task.allocation.node;
  const std::string who =
      attempt.WorldSize() > 1 && failure.rank && !spec.message.mpi()
          ? absl::StrCat("rank ", *failure.rank, " on ", node, " ")
          : "";
  switch (failure.kind) {
    case FailureKind::kExited:
      if (CauseOf(attempt) == Cause::kAskedToResume) {
        return {.reason = v1::REASON_ASKED_TO_RESUME,
                .words = absl::StrCat(who, "asked to be resumed, with status ",
                                      kExitToResume),
                .rerun_with = ""};
      }
      return {
          .reason = v1::REASON_EXITED,
          .words = absl::StrCat(who, "exited with status ", failure.exit_code),
          .advice = AdviceOnExit(spec, failure.exit_code),
          .rerun_with = ""};
    case FailureKind::kSignalled: {
      const int number = failure.exit_code - kExitBySignal;
      if (spec.message.interactive() && number == SIGHUP)
        return {
            .reason = v1::REASON_SIGNALLED,
            .words = "its terminal was closed, or the connection to it broke"};
      Outcome outcome = OutcomeOfSignal(number);
      if (!who.empty()) outcome.words.insert(0, who + "was ");
      return outcome;
    }
    case FailureKind::kStartFailed:
      return {.reason = v1::REASON_START_FAILED,
              .words = absl::StrCat("could not start on ", node, ": ",
                                    failure.message)};
    case FailureKind::kOutputsLost:
      return {.reason = v1::REASON_OUTPUTS_LOST,
              .words = absl::StrCat("its outputs on ", node,
                                    " could not be stored: ", failure.message),
              .rerun_with = ""};
    case FailureKind::kTimeLimit:
      return {
          .reason = v1::REASON_TIME_LIMIT,
          .words =
              "reached its time limit of " + TypedDuration(spec.time_limit),
          .rerun_with = " --time-limit " + TypedDuration(2 * spec.time_limit)};
    case FailureKind::kOutOfMemory:
      return {
          .reason = v1::REASON_OUT_OF_MEMORY,
          .words = absl::StrCat("ran out of memory on ", node, ": ",
                                failure.message),
          .advice = spec.demand.memory_bytes > 0
                        ? "The limit is for the node's main memory, over all "
                          "of the job's processes there."
                        : "With --memory, the job waits until a node has that "
                          "much for it, and other jobs cannot take it.",
          .rerun_with = " --memory " + TypedSize(MemoryToTryNext(spec, task))};
    case FailureKind::kHung:
      return {
          .reason = v1::REASON_HUNG,
          .words = absl::StrCat(
              "hung: it made no progress for ",
              TypedDuration(FromMessage(spec.message.hang_timeout()))),
          .advice = "Any output or event on its first node counts as progress.",
          .rerun_with =
              " --hang-timeout " +
              TypedDuration(2 * FromMessage(spec.message.hang_timeout()))};
    case FailureKind::kNodeFault:
      return {
          .reason = v1::REASON_NODE_FAULT,
          .words = absl::StrCat(node, " could not start it: ", failure.message),
          .advice = "`muster nodes` shows how the node is now.",
          .rerun_with = ""};
    case FailureKind::kLost:
      break;
  }
  return {.reason = v1::REASON_NODE_LOST,
          .words = absl::StrCat("lost on node ", node, ": ", failure.message),
          .rerun_with = ""};
}

Outcome OutcomeOfInterruption(const Interruption& interruption) {
  using Kind = Interruption::Kind;
  if (interruption.kind == Kind::kCancelled)
    return {.reason = v1::REASON_CANCELLED, .words = interruption.words};
  v1::Reason reason = v1::REASON_EVICTED;
  if (interruption.kind == Kind::kHeld) reason = v1::REASON_HELD;
  if (interruption.kind == Kind::kGpuFault) reason = v1::REASON_NODE_FAULT;
  if (interruption.kind == Kind::kPreempted) reason = v1::REASON_PREEMPTED;
  if (interruption.kind == Kind::kResized) reason = v1::REASON_RESIZED;
  return {.reason = reason,
          .words = interruption.words,
          .exit_code = kExitMusterFailed,
          .rerun_with = ""};
}

Outcome OutcomeOfStall(const Job& job) {
  const Attempt* attempt = job.LiveAttempt();
  const std::optional<absl::Time> since =
      attempt == nullptr ? std::nullopt : attempt->StalledSince();
  if (!since) return {};
  return {.reason = v1::REASON_STALLED,
          .words = absl::StrCat(
              "stalled: no output or event for ",
              RoundedDuration(std::max(absl::Now() - *since, absl::Seconds(1))),
              ", far longer than is usual for it")};
}

Outcome OutcomeWithoutGoal(const Job& sweep, std::string_view counts) {
  const std::string& goal = sweep.spec->sweep().metric();
  const std::vector<std::string> seen(sweep.array->other_metrics.begin(),
                                      sweep.array->other_metrics.end());
  const std::string nearest = Nearest(goal, seen);
  return {.reason = v1::REASON_GOAL_NOT_REPORTED,
          .words = absl::StrCat("no trial reported its goal '", Printable(goal),
                                "', only ", ListSome(seen, seen.size()), "; ",
                                counts),
          .exit_code = EXIT_FAILURE,
          .advice = nearest.empty()
                        ? "Name one of the script's metrics as the goal, or "
                          "have it report that one, outside any nested run."
                        : absl::StrCat("Did you mean '", nearest, "'?")};
}

Outcome OutcomeOfSweep(const Job& job) {
  const ArrayProgress& trials = *job.array;
  std::vector<std::string> counts;
  for (const auto& [count, fate] :
       {std::pair(trials.succeeded, " succeeded"),
        {trials.stopped_early, " stopped early"},
        {trials.failed, " failed"},
        {trials.cancelled - trials.stopped_early,
         trials.out_of_time ? " cut off by its max_time" : " cancelled"}}) {
    if (count > 0) counts.push_back(absl::StrCat(count, fate));
  }
  const std::string words =
      absl::StrCat("of its ", Count(job.spec->array->size(), "trial"), ", ",
                   ListSome(counts, counts.size()));
  if (trials.LacksGoal()) return OutcomeWithoutGoal(job, words);
  if (trials.succeeded > 0)
    return {.reason = v1::REASON_COMPLETED, .words = words, .exit_code = 0};
  if (trials.failed > 0)
    return {.reason = v1::REASON_ELEMENTS_FAILED,
            .words = words,
            .exit_code = trials.exit_code};
  if (!trials.out_of_time)
    return {.reason = v1::REASON_CANCELLED, .words = words};
  return {.reason = v1::REASON_TIME_LIMIT,
          .words = words,
          .exit_code = kExitTimedOut,
          .advice = "No trial ended within its max_time; allow more."};
}

Outcome OutcomeOfArray(const Job& job) {
  const ArrayProgress& array = *job.array;
  const std::string of_all =
      absl::StrCat(" of its ", Count(job.spec->array->size(), "element"));
  if (array.failed > 0)
    return {.reason = v1::REASON_ELEMENTS_FAILED,
            .words = absl::StrCat(
                array.failed, of_all, " failed, first job ",
                Number(array.first_failure),
                array.cancelled > 0
                    ? absl::StrCat("; ", array.cancelled, " more cancelled")
                    : ""),
            .exit_code = array.exit_code};
  if (array.cancelled > 0)
    return {.reason = v1::REASON_CANCELLED,
            .words = absl::StrCat(array.cancelled, of_all,
                                  array.cancelled == 1 ? " was" : " were",
                                  " cancelled")};
  return {.reason = v1::REASON_COMPLETED,
          .words = "every element exited with status 0",
          .exit_code = 0};
}

}  // namespace

const Task* TaskAtFault(const Attempt& attempt) {
  return attempt.interruption && !attempt.HasCompleted()
             ? nullptr
             : FirstFailedTask(attempt);
}

Outcome OutcomeOfSignal(int number) {
  Outcome outcome = {.reason = v1::REASON_SIGNALLED,
                     .words = absl::StrCat("killed by signal ", number),
                     .rerun_with = ""};
  if (const auto* known =
          std::ranges::find(kSignals, number, &SignalMeaning::number);
      known != kSignals.end()) {
    absl::StrAppend(&outcome.words, " (", known->name, ")");
    outcome.advice = known->advice;
  }
  return outcome;
}

Outcome OutcomeOf(const Job& job, const Attempt& attempt) {
  if (attempt.goal != Goal::kStop && attempt.SlowestPhase() < Phase::kExited)
    return {};
  Outcome outcome = {.reason = v1::REASON_COMPLETED,
                     .words = "exited with status 0",
                     .exit_code = 0};
  if (const Task* task = TaskAtFault(attempt)) {
    outcome = OutcomeOfFailure(*job.spec, attempt, *task);
    outcome.exit_code = task->status.failure->exit_code;
  } else if (CauseOf(attempt) != Cause::kCompleted) {
    outcome = OutcomeOfInterruption(*attempt.interruption);
  }
  if (!attempt.end_time) outcome.exit_code.reset();
  return outcome;
}

Outcome OutcomeOf(const Job& job) {
  if (job.dependency_unmet)
    return {
        .reason = v1::REASON_DEPENDENCY_UNMET,
        .words = *job.cancellation,
        .advice = "A rerun waits for no other job, unless it is given --after.",
        .rerun_with = ""};
  if (job.IsCancelled())
    return {.reason = job.stopped_early ? v1::REASON_STOPPED_EARLY
                                        : v1::REASON_CANCELLED,
            .words = *job.cancellation,
            .rerun_with = job.HasCheckpointed() ? std::optional<std::string>("")
                                                : std::nullopt};
  if (job.State() < JobState::kStopping) return OutcomeOfStall(job);
  if (job.array)
    return job.spec->IsSweep() ? OutcomeOfSweep(job) : OutcomeOfArray(job);
  Outcome outcome = OutcomeOf(job, job.attempts.back());
  if (job.attempts.back().retry_decision == RetryDecision::kGiveUp)
    outcome.words +=
        "; given up, since that happened again and again without a new "
        "checkpoint";
  return outcome;
}

}  // namespace muster::scheduler
