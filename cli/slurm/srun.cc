// srun, and salloc, which makes a job in the same way.

#include <unistd.h>

#include <csignal>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/interactive/terminal.h"
#include "cli/render/console.h"
#include "cli/render/job_text.h"
#include "cli/slurm/allocation.h"
#include "cli/slurm/batch_job.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/job_ids.h"
#include "cli/slurm/step.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::slurm {
namespace {

// What is left of the options once the job has used its own.
Words StepWords(const Flags& flags) {
  Words words = {"srun"};
  for (const char* name :
       {"output", "error", "input", "open-mode", "label", "unbuffered",
        "kill-on-bad-exit", "pty", "cpus-per-task", "overcommit", "mpi"}) {
    if (flags.Has(name))
      words.push_back(absl::StrCat(
          "--", name, flags.Get(name).empty() ? "" : "=", flags.Get(name)));
  }
  if (flags.Has("pty")) words.emplace_back("--ntasks=1");
  words.emplace_back("--");
  words.insert(words.end(), flags.operands.begin(), flags.operands.end());
  return words;
}

// Runs the command on the first node of a new job, with this process's streams.
absl::StatusOr<int> RunInAJobOfItsOwn(const std::string& program,
                                      const Flags& flags, const Words& command,
                                      bool at_terminal) {
  const auto say = [&](const auto&... parts) {
    if (!flags.Has("quiet")) cli::Note(absl::StrCat(program, ": ", parts...));
  };
  v1::TunnelTarget target;
  for (const char* word : {"muster-slurm", "enter"}) target.add_command(word);
  for (const std::string& word : command) {
    if (!IsUtf8(word))
      return Refusal("'", Printable(word), "' must be UTF-8 text");
    target.add_command(word);
  }
  ASSIGN_OR_RETURN(const cli::Client client, ConnectToCluster());
  ASSIGN_OR_RETURN(
      BatchJob batch_job,
      MakeBatchJob(
          {.flags = flags,
           .path = flags.operands.empty() ? "" : flags.operands.front()},
          client));
  batch_job.request.spec.set_no_requeue(true);
  ASSIGN_OR_RETURN(v1::Job job, SubmitBatchJob(client, std::move(batch_job)));
  const auto cancel = [client, program, id = job.id()] {
    client.Cancel(id, absl::StrCat("its ", program, " ended")).IgnoreError();
  };
  cli::OnStopSignal([client, cancel, id = job.id()](int number) {
    number == SIGHUP ? client.Abandon(id).IgnoreError() : cancel();
  });
  const bool is_salloc = program == "salloc";
  const bool waits = job.state() == v1::JOB_STATE_QUEUED;
  if (waits && is_salloc) say("Pending job allocation ", job.id());
  if (waits) say("job ", job.id(), " queued and waiting for resources");
  ASSIGN_OR_RETURN(
      job,
      client.Watch(job.id(), absl::InfiniteFuture(), [](const v1::Job& now) {
        return now.state() == v1::JOB_STATE_RUNNING;
      }));
  if (job.has_end_time()) return absl::AbortedError(cli::DescribeEnding(job));
  if (waits) say("job ", job.id(), " has been allocated resources");
  if (is_salloc) say("Granted job allocation ", job.id());
  target.set_job(job.id());
  const absl::StatusOr<int> status =
      cli::Attach(client, target, at_terminal && cli::IsAtTerminal());
  if (is_salloc) say("Relinquishing job allocation ", job.id());
  if (!status.ok()) cancel();
  // So that whatever comes next finds the room free.
  if (status.ok()) RETURN_IF_ERROR(client.AwaitEnd(job.id()).status());
  return status;
}

}  // namespace

absl::StatusOr<int> Salloc(Words words) {
  ASSIGN_OR_RETURN(Flags flags, ReadSallocLine(std::move(words)));
  if (WantsHelp(flags))
    return AnswerHelp(flags, "salloc [OPTIONS] [COMMAND...]", SallocOptions());
  flags.values.emplace("job-name", "interactive");
  const std::string shell =
      GetEnv("SHELL").empty() || flags.Has("container-image") ? "bash"
                                                              : GetEnv("SHELL");
  return RunInAJobOfItsOwn(
      "salloc", flags, flags.operands.empty() ? Words{shell} : flags.operands,
      /*at_terminal=*/true);
}

absl::StatusOr<int> Srun(Words words) {
  ASSIGN_OR_RETURN(const Flags flags, ReadSrunLine(std::move(words)));
  if (WantsHelp(flags))
    return AnswerHelp(flags, "srun [OPTIONS] COMMAND...", SrunOptions());
  if (flags.operands.empty()) return Refusal("No command given to execute.");
  if (flags.Has("jobid") && flags.Get("jobid") != GetEnv("SLURM_JOB_ID"))
    return Refusal("--jobid names another job; enter that with `muster exec ",
                   Printable(flags.Get("jobid")), " -- COMMAND`");
  if (!Allocation::IsInside()) {
    if (flags.Has("overcommit"))
      cli::Note(
          "srun: warning: outside a job, --overcommit still reserves a CPU for "
          "each task");
    return RunInAJobOfItsOwn("srun", flags, StepWords(flags), flags.Has("pty"));
  }
  for (const char* name :
       {"mem", "mem-per-cpu", "mem-per-gpu", "cpus-per-gpu", "ntasks-per-gpu",
        "partition", "account", "qos", "constraint", "dependency", "signal",
        "begin", "hold", "nice", "priority"}) {
    if (flags.Has(name))
      cli::Note(absl::StrCat(
          "srun: warning: --", name,
          " is ignored within a job, whose own holds for all its steps"));
  }
  return RunStep(flags);
}

}  // namespace muster::slurm
