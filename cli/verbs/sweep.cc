#include "scheduler/core/sweep.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "cli/import/cloud_file.h"
#include "cli/render/console.h"
#include "cli/render/table.h"
#include "cli/submit/follow.h"
#include "cli/submit/submit.h"
#include "cli/verbs/verbs.h"
#include "common/base/params.h"
#include "common/jobs/param_spec.h"

namespace muster::cli {
namespace {

std::string RenderTrials(const v1::JobSpec& spec) {
  const v1::Sweep& sweep = spec.sweep();
  Table table = {{"TRIAL"}};
  for (const v1::Sweep::Parameter& parameter : sweep.parameters())
    table.front().emplace_back(parameter.name());
  for (int index = 0; index < spec.sweep().max_trials(); ++index) {
    const Params params = scheduler::ParamsOfTrial(sweep, index);
    table.push_back({absl::StrCat(index)});
    for (const v1::Sweep::Parameter& parameter : sweep.parameters())
      table.back().emplace_back(params.at(parameter.name()));
  }
  return RenderTable(table);
}

void NoteSurprises(const v1::JobSpec& spec) {
  const v1::Sweep& sweep = spec.sweep();
  double combinations = 1;
  for (const v1::Sweep::Parameter& parameter : sweep.parameters()) {
    if (const std::string note = NoteOfUnused(parameter.name(), spec);
        !note.empty())
      Note(note);
    combinations *= parameter.choices_size();
  }
  if (sweep.search() == v1::Sweep::SEARCH_GRID &&
      combinations > sweep.max_trials())
    Note(absl::StrCat("max_trials leaves the first ", sweep.max_trials(),
                      " of the grid's ", combinations,
                      " combinations; `search: random` would spread them."));
}

}  // namespace

absl::StatusOr<int> SweepVerb(Invocation& invocation) {
  JobFlags flags;
  bool wait = false;
  bool dry_run = false;
  std::vector<Option> options = {
      {"wait", "",
       "Stay until it has ended, and print the trials instead of the id.",
       Into(wait)},
      {"dry-run", "",
       "List the trials' parameters, and submit nothing. Needs no cluster.",
       Into(dry_run)}};
  std::ranges::move(flags.Options(/*except=*/{"array", "every", "time-zone"}),
                    std::back_inserter(options));
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"FILE [OPTIONS]"},
           .summary =
               "Runs a job many times with other parameters, and prints an id "
               "that stands for all. FILE is a job file with a goal "
               "(`maximize: METRIC` or `minimize`) and "
               "`parameters`, each a list of choices or {min, max, log, "
               "integer}. It may have `search` (grid or random), `max_trials`, "
               "`max_concurrent`, `max_time`, `seed` and "
               "`early_stopping` (true, or {min_steps, factor, max_steps}).",
           .options = std::move(options),
           .examples = {"muster sweep sweep.yaml",
                        "muster compare 12    # its trials, best first",
                        "muster get 12        # the best one's outputs"}}));
  if (arguments.operands.size() != 1 || !Exists(arguments.operands[0]))
    return absl::InvalidArgumentError(
        "name one sweep file that exists, as in `muster sweep sweep.yaml`; for "
        "a sweep's trials, use `muster compare ID`");
  ASSIGN_OR_RETURN(CloudJobs cloud, ReadCloudFile(arguments, flags, dry_run));
  if (cloud.is_pipeline)
    return absl::InvalidArgumentError(absl::StrCat(
        arguments.operands[0], ": is a pipeline; use `muster pipeline`"));
  if (cloud.jobs.empty()) {
    ASSIGN_OR_RETURN(cloud.jobs.emplace_back(), flags.Resolve(arguments));
  }
  JobRequest& request = cloud.jobs.front();
  if (!request.spec.has_sweep())
    return absl::InvalidArgumentError(
        absl::StrCat(arguments.operands[0],
                     ": has no goal and no `parameters`; see `muster sweep "
                     "--help`, or use `muster submit`"));
  NoteSurprises(request.spec);
  if (dry_run) return Finish(RenderTrials(request.spec));
  ASSIGN_OR_RETURN(JobFiles files, SelectFiles(request));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const v1::Job job,
                   UploadAndSubmit(client, request.spec, std::move(files)));
  Note(absl::StrCat("The sweep ", job.id(), " has ",
                    Count(job.elements().size(), "trial"), ". `muster compare ",
                    job.id(), "` ranks them, and `muster get ", job.id(),
                    "` fetches the best one's outputs."));
  return wait ? AwaitSweep(client, job.id()) : PrintId(job);
}

}  // namespace muster::cli
