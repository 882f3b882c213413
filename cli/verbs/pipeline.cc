#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cli/render/table.h"
#include "cli/submit/follow.h"
#include "cli/submit/pipeline_file.h"
#include "cli/submit/submit.h"
#include "cli/verbs/verbs.h"

namespace muster::cli {
namespace {

// One snapshot serves all jobs. It leaves out the folders that go as inputs.
absl::Status SendSharedFiles(const Client& client,
                             std::vector<JobRequest>& jobs) {
  JobRequest shared = {.in_place =
                           std::ranges::all_of(jobs, &JobRequest::in_place)};
  shared.spec.set_python_environment(jobs.front().spec.python_environment());
  for (const JobRequest& job : jobs) {
    for (const auto& [name, folder] : job.inputs) {
      if (Absolute(folder) == Absolute(name))
        (*shared.spec.mutable_inputs())[name];
    }
  }
  ASSIGN_OR_RETURN(JobFiles files, SelectFiles(shared));
  RETURN_IF_ERROR(SendFiles(client, std::move(files), shared.spec));
  for (JobRequest& job : jobs) {
    if (!job.in_place) job.spec.set_code_digest(shared.spec.code_digest());
    *job.spec.mutable_provenance() = shared.spec.provenance();
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<v1::Job>> SubmitAll(const Client& client,
                                               std::vector<JobRequest> jobs) {
  RETURN_IF_ERROR(SendSharedFiles(client, jobs));
  v1::SubmitPipelineRequest request;
  for (JobRequest& job : jobs) {
    JobFiles files;
    ASSIGN_OR_RETURN(files.inputs, SelectInputs(job));
    RETURN_IF_ERROR(SendFiles(client, std::move(files), job.spec));
    *request.add_specs() = std::move(job.spec);
  }
  return client.SubmitPipeline(std::move(request));
}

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

// Returns the status of the first job that did not succeed, passing over those
// that were only to run after a failure.
absl::StatusOr<int> FollowInTurn(const Client& client,
                                 const std::vector<v1::Job>& jobs) {
  int first_failure = EXIT_SUCCESS;
  std::set<int64_t> ids;
  for (const v1::Job& job : jobs) {
    Note(absl::StrCat("== ", job.name()));
    ASSIGN_OR_RETURN(const int status, Follow(client, job));
    ASSIGN_OR_RETURN(const v1::Job ended, client.GetJob(job.id()));
    const bool waits_within = std::ranges::any_of(
        job.spec().after(),
        [&](const v1::Dependency& after) { return ids.contains(after.job()); });
    if (first_failure == EXIT_SUCCESS &&
        (ended.reason_code() != v1::REASON_DEPENDENCY_UNMET || !waits_within))
      first_failure = status;
    ids.insert(job.id());
  }
  return first_failure;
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
  std::ranges::move(flags.Options(/*except=*/{"name"}),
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
               "\"job:OTHER\"}`, and waits for it. Flags apply to every job.",
           .options = std::move(options),
           .examples = {"muster pipeline pipeline.yaml -f"}}));
  RETURN_IF_ERROR(invocation.AtMost(1, arguments));
  if (arguments.operands.empty())
    return absl::InvalidArgumentError(
        "name the file, as in `muster pipeline pipeline.yaml`");
  ASSIGN_OR_RETURN(std::vector<JobRequest> requests,
                   ReadPipelineFile(arguments.operands[0], flags));
  if (dry_run) return Finish(RenderPlan(requests));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const std::vector<v1::Job> jobs,
                   SubmitAll(client, std::move(requests)));
  std::vector<std::string> named;
  std::string ids;
  for (const v1::Job& job : jobs) {
    named.push_back(absl::StrCat(job.name(), " as job ", job.id()));
    absl::StrAppend(&ids, job.id(), "\n");
  }
  Note(absl::StrCat("Submitted ", ListSome(named, named.size()), "."));
  return follow ? FollowInTurn(client, jobs) : Finish(ids);
}

}  // namespace muster::cli
