#include "scheduler/api/outcome.h"

#include <algorithm>
#include <array>
#include <csignal>

#include "absl/strings/str_cat.h"
#include "common/base/exit_codes.h"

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

Outcome OutcomeOfFailure(const Attempt& attempt, const Task& task) {
  const Failure& failure = *task.status.failure;
  const std::string& node = task.grant.node;
  const std::string who =
      attempt.WorldSize() > 1 && failure.rank
          ? absl::StrCat("rank ", *failure.rank, " on ", node, " ")
          : "";
  switch (failure.kind) {
    case FailureKind::kExited:
      return {
          .reason = v1::REASON_EXITED,
          .words = absl::StrCat(who, "exited with status ", failure.exit_code)};
    case FailureKind::kSignalled: {
      const int number = failure.exit_code - kExitBySignal;
      Outcome outcome = {.reason = v1::REASON_SIGNALLED,
                         .words = absl::StrCat(who, who.empty() ? "" : "was ",
                                               "killed by signal ", number)};
      if (const auto* known =
              std::ranges::find(kSignals, number, &SignalMeaning::number);
          known != kSignals.end()) {
        absl::StrAppend(&outcome.words, " (", known->name, ")");
        outcome.advice = known->advice;
      }
      return outcome;
    }
    case FailureKind::kStartFailed:
      return {.reason = v1::REASON_START_FAILED,
              .words = absl::StrCat("could not start on ", node, ": ",
                                    failure.message)};
    case FailureKind::kOutputsLost:
      return {.reason = v1::REASON_OUTPUTS_LOST,
              .words = absl::StrCat("its outputs on ", node,
                                    " could not be stored: ", failure.message)};
    case FailureKind::kLost:
      break;
  }
  return {.reason = v1::REASON_TASK_LOST,
          .words = absl::StrCat("lost on ", node, ": ", failure.message),
          .advice = "The job itself was not at fault, so submit it again."};
}

}  // namespace

Outcome OutcomeOf(const Job& job) {
  if (job.cancellation)
    return {.reason = v1::REASON_CANCELLED, .words = *job.cancellation};
  if (job.State() < JobState::kStopping) return {};
  const Attempt& attempt = job.attempts.back();
  const Task* culprit = attempt.Culprit();
  Outcome outcome = culprit != nullptr
                        ? OutcomeOfFailure(attempt, *culprit)
                        : Outcome{.reason = v1::REASON_COMPLETED,
                                  .words = "exited with status 0"};
  if (job.end_time)
    outcome.exit_code =
        culprit != nullptr ? culprit->status.failure->exit_code : 0;
  return outcome;
}

}  // namespace muster::scheduler
