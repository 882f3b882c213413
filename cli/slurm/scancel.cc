#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/render/console.h"
#include "cli/slurm/batch_job.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/job_ids.h"
#include "cli/slurm/job_rows.h"
#include "cli/slurm/values.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::slurm {
namespace {

constexpr char kScancelFlags[] =
    "s,signal= b,batch f,full u,user= me A,account= n,name= jobname= t,state= "
    "p,partition= w,nodelist= Q,quiet v,verbose help V,version";

absl::Status SendSignal(const cli::Client& client, const v1::Job& job,
                        int number, const std::string& whom) {
  if (job.state() == v1::JOB_STATE_QUEUED)
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", job.id(), " is pending, so there is nothing to signal"));
  if (!IsBatchJob(job.spec()))
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", job.id(),
        " was not made by sbatch; signal its processes with `muster exec`"));
  RETURN_IF_ERROR(client
                      .Watch(job.id(), absl::InfiniteFuture(),
                             [](const v1::Job& now) {
                               return now.state() != v1::JOB_STATE_STARTING;
                             })
                      .status());
  v1::TunnelTarget target;
  target.set_job(job.id());
  for (const std::string& word :
       Words{"muster-slurm", "signal", absl::StrCat(number), whom})
    target.add_command(word);
  // It may not live to answer.
  return client
      .Tunnel(target, {.output_fd = STDERR_FILENO, .error_fd = STDERR_FILENO})
      .status();
}

// `item` is a job, a step of one, or empty for all.
absl::Status CancelOrSignal(const cli::Client& client, const Flags& flags,
                            bool filters, const std::string& item) {
  ASSIGN_OR_RETURN(const int number, ParseSignal(flags.Get("signal", "KILL")));
  const std::pair<std::string, std::string> job_and_step =
      absl::StrSplit(item, absl::MaxSplits('.', 1));
  const std::string& step = job_and_step.second;
  const bool cancels = step.empty() && number == SIGKILL;
  if (cancels && !filters) {
    ASSIGN_OR_RETURN(const std::vector<int64_t> ids,
                     ResolveJobIds(client, item));
    for (const int64_t id : ids)
      RETURN_IF_ERROR(client.Cancel(id, "").status());
    return absl::OkStatus();
  }
  const std::string whom = flags.Has("full")                       ? "all"
                           : flags.Has("batch") || step == "batch" ? "script"
                           : step.empty()                          ? "tasks"
                                                                   : step;
  ASSIGN_OR_RETURN(std::vector<v1::Job> jobs,
                   FindJobs(client, job_and_step.first));
  RETURN_IF_ERROR(FilterJobs(flags, jobs));
  absl::Status status;
  // The last first, so that none that waits starts in the room of one before
  // it.
  for (auto job = jobs.rbegin(); job != jobs.rend(); ++job) {
    if (job->has_end_time() ||
        (!cancels && jobs.size() > 1 && job->state() == v1::JOB_STATE_QUEUED))
      continue;
    status.Update(cancels ? client.Cancel(job->id(), "").status()
                          : SendSignal(client, *job, number, whom));
  }
  return status;
}

}  // namespace

absl::StatusOr<int> Scancel(Words words) {
  ASSIGN_OR_RETURN(Flags flags, ReadFlags(kScancelFlags, std::move(words),
                                          Operands::kAnywhere));
  if (WantsHelp(flags))
    return AnswerHelp(flags, "scancel [OPTIONS] [ID[_INDEX][.STEP]...]",
                      "--" + absl::StrJoin(NamesInTable(kScancelFlags), " --"));
  if (flags.Has("jobname")) flags.values["name"] = flags.Get("jobname");
  if (flags.Has("state")) flags.values["states"] = flags.Get("state");
  // An empty one, as from an unset variable, must not stand for every job.
  const bool filters =
      flags.Has("me") ||
      std::ranges::any_of(
          Words{"user", "account", "name", "states", "partition", "nodelist"},
          [&](const std::string& name) { return !flags.List(name).empty(); });
  Words items = SplitJobList(absl::StrJoin(flags.operands, ","));
  if (items.empty() && (!filters || !flags.operands.empty()))
    return Refusal("No job identification provided");
  if (items.empty()) items.emplace_back();
  ASSIGN_OR_RETURN(const cli::Client client, ConnectToCluster());
  // A job may cancel itself, and others after it.
  std::signal(SIGTERM, SIG_IGN);
  absl::Status status;
  for (const std::string& item : items)
    status.Update(CancelOrSignal(client, flags, filters, item));
  const bool are_ids = std::ranges::all_of(items, [](const std::string& item) {
    return item.empty() || absl::ascii_isdigit(item[0]);
  });
  if (absl::IsNotFound(status) && are_ids) {  // No failure in Slurm.
    if (!flags.Has("quiet"))
      cli::Note(absl::StrCat("scancel: error: ", status.message()));
    return EXIT_SUCCESS;
  }
  RETURN_IF_ERROR(status);
  return EXIT_SUCCESS;
}

}  // namespace muster::slurm
