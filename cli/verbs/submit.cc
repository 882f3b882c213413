// `submit` and `run`, which differ only in what they do once the job has an id.

#include "cli/submit/submit.h"

#include "cli/import/cloud_file.h"
#include "cli/render/json.h"
#include "cli/slurm/batch_job.h"
#include "cli/submit/follow.h"
#include "cli/submit/job_file.h"
#include "cli/submit/submit_pipeline.h"
#include "cli/verbs/verbs.h"

namespace muster::cli {
namespace {

std::string RenderJobsAsJson(const std::vector<JobRequest>& jobs) {
  std::vector<const google::protobuf::Message*> specs;
  specs.reserve(jobs.size());
  for (const JobRequest& job : jobs) specs.push_back(&job.spec);
  return RenderJsonArray(specs);
}

std::string RenderJobAsJson(const JobRequest& job) {
  return RenderJson(job.spec);
}

struct SubmitMode {
  bool follow = false;
  bool dry_run = false;
  bool json = false;
  bool snapshot = false;
};

// Words after -- are the script's arguments.
absl::StatusOr<int> SubmitSlurmScript(const Invocation& invocation,
                                      const Arguments& arguments,
                                      const JobFlags& flags,
                                      const SubmitMode& mode) {
  std::vector<std::string> words = {mode.snapshot ? "--snapshot" : "--",
                                    arguments.operands.front()};
  if (arguments.command)
    std::ranges::copy(*arguments.command, std::back_inserter(words));
  ASSIGN_OR_RETURN(const slurm::Script script,
                   slurm::ReadSbatchLine(std::move(words)));
  RETURN_IF_ERROR(slurm::CheckFlagsSuitScript(flags));
  std::optional<Client> client;
  if (!mode.dry_run) {
    ASSIGN_OR_RETURN(client, invocation.Connect());
  }
  ASSIGN_OR_RETURN(slurm::BatchJob batch_job,
                   client
                       ? slurm::MakeBatchJob(script, *client)
                       : slurm::MakeBatchJob(script, slurm::ClusterContext()));
  flags.ApplyTo(batch_job.request);
  if (mode.dry_run) {
    RETURN_IF_ERROR(Complete(batch_job.request));
    Note(
        "This shows what the script asks for. To run it, submit the script "
        "itself.");
    return Finish(mode.json ? RenderJson(batch_job.request.spec)
                            : RenderJobFile(batch_job.request));
  }
  ASSIGN_OR_RETURN(const v1::Job job,
                   slurm::SubmitBatchJob(*client, std::move(batch_job)));
  return mode.follow ? Follow(*client, job) : PrintId(job);
}

absl::StatusOr<int> SubmitThen(Invocation& invocation, CommandLine command_line,
                               bool follow) {
  JobFlags flags;
  bool dry_run = false;
  bool json = false;
  bool snapshot = false;
  command_line.usages = {"[OPTIONS] -- COMMAND...", "FILE [OPTIONS]"};
  command_line.summary +=
      " The job runs in a snapshot of the current directory, less what "
      "git ignores, what .musterignore names, and files of credentials. FILE "
      "is YAML, with `command` and the "
      "options below as keys, a Slurm script, or a job file of Azure ML or "
      "Batch AI; flags "
      "override it.";
  command_line.options = flags.Options();
  command_line.options.push_back(
      {"dry-run", "",
       "Print the job as a job file, and submit nothing. Needs no cluster.",
       Into(dry_run)});
  command_line.options.push_back(
      {"json", "", "With --dry-run, print JSON.", Into(json)});
  command_line.options.push_back(
      {"snapshot", "",
       "Run a Slurm script in a snapshot, as other jobs do, and not in place.",
       Into(snapshot)});
  ASSIGN_OR_RETURN(const Arguments arguments,
                   invocation.Parse(std::move(command_line)));
  if (json && !dry_run)
    return absl::InvalidArgumentError(
        "--json goes with --dry-run; for a submitted job, use `muster show ID "
        "--json`");

  // Other systems' files are recognised here, before Muster's own.
  if (arguments.operands.size() == 1 &&
      slurm::IsSlurmScript(arguments.operands.front()))
    return SubmitSlurmScript(invocation, arguments, flags,
                             {follow, dry_run, json, snapshot});
  ASSIGN_OR_RETURN(CloudJobs cloud, ReadCloudFile(arguments, flags, dry_run,
                                                  /*takes_automl=*/true));
  const auto render = json ? RenderJobAsJson : RenderJobFile;
  if (cloud.automl)
    return SubmitAutoMl(invocation, *std::move(cloud.automl), flags, follow,
                        dry_run ? render : nullptr);
  if (cloud.is_pipeline) {
    if (dry_run)
      return Finish(json ? RenderJobsAsJson(cloud.jobs)
                         : RenderPipelineFile(cloud.jobs));
    ASSIGN_OR_RETURN(const Client client, invocation.Connect());
    return SubmitPipelineJobs(client, std::move(cloud.jobs), follow);
  }
  if (cloud.jobs.empty()) {
    ASSIGN_OR_RETURN(cloud.jobs.emplace_back(), flags.Resolve(arguments));
  }
  JobRequest& request = cloud.jobs.front();
  if (dry_run) return Finish(render(request));

  ASSIGN_OR_RETURN(JobFiles files, SelectFiles(request));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const v1::Job job,
                   UploadAndSubmit(client, request.spec, std::move(files)));
  return follow ? Follow(client, job) : PrintId(job);
}

}  // namespace

absl::StatusOr<int> SubmitVerb(Invocation& invocation) {
  return SubmitThen(
      invocation,
      {.summary = "Submits a job, and prints its id.",
       .examples = {"muster submit --gpus 1 -- python train.py --lr 0.01",
                    "muster submit --gpus 8 --ddp --input data=/datasets/birds "
                    "-- python train.py",
                    "muster submit job.yaml --priority 5"}},
      /*follow=*/false);
}

absl::StatusOr<int> RunVerb(Invocation& invocation) {
  return SubmitThen(
      invocation,
      {.summary = "Submits a job, prints its output as it comes, and exits "
                  "with its status. Ctrl-C leaves the job running.",
       .examples = {"muster run --gpus 1 -- nvidia-smi",
                    "muster run --gpus 2 --ddp -- python train.py",
                    "muster run job.yaml"}},
      /*follow=*/true);
}

}  // namespace muster::cli
