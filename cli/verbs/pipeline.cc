#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "cli/import/cloud_file.h"
#include "cli/render/table.h"
#include "cli/submit/job_file.h"
#include "cli/submit/pipeline_file.h"
#include "cli/submit/submit_pipeline.h"
#include "cli/verbs/verbs.h"

namespace muster::cli {
namespace {

std::string RenderPlan(const std::vector<JobRequest>& jobs) {
  Table table = {{"JOB", "WAITS FOR", "COMMAND"}};
  for (const JobRequest& job : jobs) {
    std::vector<std::string> awaited;
    for (const v1::Dependency& after : job.spec.after())
      awaited.push_back(after.job() < 0 ? jobs[-after.job() - 1].spec.name()
                                        : absl::StrCat("job ", after.job()));
    table.push_back({job.spec.name(),
                     awaited.empty() ? "-" : ListSome(awaited, 10),
                     ShellLine(std::vector(job.spec.command().begin(),
                                           job.spec.command().end()))});
  }
  return RenderTable(table);
}

}  // namespace

absl::StatusOr<int> PipelineVerb(Invocation& invocation) {
  JobFlags flags;
  bool follow = false;
  bool dry_run = false;
  std::vector<Option> options = {
      {"follow", "",
       "Follow the jobs in turn, and exit with the status of the first that "
       "fails.",
       Into(follow), 'f'},
      {"dry-run", "",
       "List the jobs in their order, and submit nothing. Needs no cluster.",
       Into(dry_run)}};
  std::ranges::move(flags.Options(/*except=*/{"name", "every", "time-zone"}),
                    std::back_inserter(options));
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"FILE [OPTIONS]"},
           .summary =
               "Submits several jobs, all or none, and prints their ids. FILE "
               "has `jobs`, with a job file under each job's name; its other "
               "keys are every job's defaults. "
               "A job takes another's outputs with `input: {NAME: "
               "\"job:OTHER\"}`, and waits for it. Flags apply to every job. "
               "FILE may also be an Azure ML pipeline.",
           .options = std::move(options),
           .examples = {"muster pipeline pipeline.yaml -f"}}));
  RETURN_IF_ERROR(invocation.AtMost(1, arguments));
  if (arguments.operands.empty())
    return absl::InvalidArgumentError(
        "name the file, as in `muster pipeline pipeline.yaml`");
  ASSIGN_OR_RETURN(CloudJobs cloud, ReadCloudFile(arguments, flags, dry_run));
  std::vector<JobRequest> requests = std::move(cloud.jobs);
  if (requests.empty()) {
    ASSIGN_OR_RETURN(requests, ReadPipelineFile(arguments.operands[0], flags));
  } else if (!cloud.is_pipeline) {
    return absl::InvalidArgumentError(absl::StrCat(
        arguments.operands[0], ": is a single job; use `muster submit`"));
  } else if (dry_run) {
    return Finish(RenderPipelineFile(requests));
  }
  if (dry_run) return Finish(RenderPlan(requests));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  return SubmitPipelineJobs(client, std::move(requests), follow);
}

}  // namespace muster::cli
