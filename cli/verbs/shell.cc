#include <algorithm>
#include <atomic>
#include <csignal>
#include <string>
#include <utility>
#include <vector>

#include "cli/interactive/terminal.h"
#include "cli/render/job_text.h"
#include "cli/submit/follow.h"
#include "cli/submit/submit.h"
#include "cli/verbs/verbs.h"
#include "common/base/process.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {
namespace {

// `conda init` and its like, in .bashrc, put their own Python first.
constexpr char kBashInEnvironment[] =
    R"sh(exec bash --rcfile <(echo '[ ! -r ~/.bashrc ] || . ~/.bashrc; PATH=$MUSTER_ENVIRONMENT_BIN:$PATH'))sh";

}  // namespace

absl::StatusOr<int> ShellVerb(Invocation& invocation) {
  JobFlags flags;
  std::vector<Option> options = flags.Options(
      /*except=*/{"nodes", "ddp", "mpi", "procs-per-node", "retries",
                  "tensorflow", "begin", "no-retry-on", "no-requeue",
                  "start-over", "hang-timeout", "hold", "array", "every",
                  "time-zone"});
  std::ranges::find(options, "time-limit", &Option::name)->help =
      "End it after this long. Default: its queue's, or 4h.";
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[OPTIONS] [-- COMMAND...]"},
           .summary =
               "Opens your shell, or runs the command, in a new job "
               "with a snapshot of the current directory. The job ends "
               "with it. If you close the terminal, or type ~d at the start of "
               "a line, it runs on, and `muster attach` returns to it.",
           .options = std::move(options),
           .examples = {
               "muster shell --gpus 1",
               "muster shell --gpus 1 --input data=birds -- ipython"}}));
  if (!arguments.operands.empty())
    return absl::InvalidArgumentError(
        absl::StrCat("unexpected argument '", arguments.operands[0],
                     "'; put -- before a command, and for a shell in a job "
                     "that runs use `muster exec ID -- bash`"));
  JobRequest request;
  request.spec.set_interactive(true);
  request.spec.set_name("shell");
  // By name, since a node may keep it elsewhere.
  const std::string shell = Path(GetEnv("SHELL")).filename();
  for (const std::string& word :
       arguments.command.value_or(std::vector{shell.empty() ? "bash" : shell}))
    request.spec.add_command(word);
  flags.ApplyTo(request);
  if (!arguments.command && request.spec.command(0) == "bash" &&
      (flags.Has("uv") || flags.Has("pixi") || flags.Has("conda"))) {
    request.spec.add_command("-c");
    request.spec.add_command(kBashInEnvironment);
  }
  RETURN_IF_ERROR(Complete(request));
  ASSIGN_OR_RETURN(JobFiles files, SelectFiles(request));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(v1::Job job,
                   UploadAndSubmit(client, request.spec, std::move(files)));
  static std::atomic<bool> is_waiting = true;
  OnStopSignal([client, id = job.id()](int number) {
    if (!is_waiting) return;
    (number == SIGHUP ? client.Abandon(id) : client.Cancel(id, "").status())
        .IgnoreError();
  });

  ASSIGN_OR_RETURN(job, AwaitRunning(client, job.id()));
  if (job.has_end_time()) return ReportEnding(job);
  Note(absl::StrCat("Job ", job.id(), " runs on [",
                    DescribeTask(job.attempts(0).tasks(0)), "], for at most ",
                    TypedDuration(FromMessage(job.spec().time_limit())), "."));
  is_waiting = false;
  if (IsAtTerminal()) {
    Note(absl::StrCat("If you close this terminal or type ~d, `muster attach ",
                      job.id(), "` returns to it."));
    ASSIGN_OR_RETURN(job, AttachToShell(client, job.id()));
    return ReportEnding(job);
  }
  v1::TunnelTarget target;
  target.set_job(job.id());
  target.set_shell(true);
  RETURN_IF_ERROR(Attach(client, target, /*with_terminal=*/false).status());
  ASSIGN_OR_RETURN(job, client.AwaitEnd(job.id()));
  return ReportEnding(job);
}

absl::StatusOr<int> AttachVerb(Invocation& invocation) {
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"ID"},
           .summary = "Returns to the terminal of a `muster shell`, and takes "
                      "it from any other window. Type ~d at the start of a "
                      "line to leave it running.",
           .examples = {"muster attach 12", "muster attach shell"}}));
  ASSIGN_OR_RETURN(const int64_t id, invocation.JobId(arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(v1::Job job, client.GetJob(id));
  if (!job.spec().interactive() && !job.restricted())
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", id, " is not a shell; `muster logs -f ", id,
        "` follows its output, and `muster ssh ", id, "` opens a shell in it"));
  if (!IsAtTerminal())
    return absl::InvalidArgumentError(
        absl::StrCat("attach needs a terminal; to run a command: muster exec ",
                     id, " -- COMMAND"));
  RETURN_IF_ERROR(RequireRunning(client, id).status());
  OnStopSignal([](int /*number*/) {});
  ASSIGN_OR_RETURN(job, AttachToShell(client, id));
  return ReportEnding(job);
}

}  // namespace muster::cli
