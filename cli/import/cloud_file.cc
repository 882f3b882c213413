#include "cli/import/cloud_file.h"

#include <algorithm>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/import/azure_step.h"
#include "cli/import/batch_ai.h"
#include "cli/render/console.h"
#include "cli/submit/pipeline_file.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::cli {
namespace {

// Keys that are near to Muster's own, such as `inputs`, do not decide it.
bool IsAzureFile(const Field& root) {
  for (const char* key :
       {"type", "compute", "display_name", "experiment_name", "distribution",
        "trial", "search_space", "environment_variables"}) {
    if (root[key].present()) return true;
  }
  const Field& environment = root["environment"];
  return absl::StrContains(root["$schema"].Text(), "azureml") ||
         absl::StrContains(root["command"].Text(), "${{") ||
         environment.Text().starts_with("azureml:") ||
         environment.Text().starts_with("file:") ||
         environment["image"].present() || environment["build"].present() ||
         std::ranges::any_of(root["jobs"].items, [](const Field& job) {
           return job["component"].present() || IsAzureFile(job);
         });
}

bool IsAutoMl(const Field& root) {
  return absl::StartsWithIgnoreCase(root["type"].Text(), "automl");
}

absl::StatusOr<CloudJobs> ReadCloudJobs(const Field& root, Import& context) {
  CloudJobs read;
  const std::string& type = root["type"].Text();
  if (IsBatchAiFile(root)) {
    ASSIGN_OR_RETURN(read.jobs.emplace_back(), ReadBatchAiJob(root, context));
  } else if (IsAutoMl(root)) {
    ASSIGN_OR_RETURN(read.automl, ReadAutoMlJob(root, context));
  } else if (type == "pipeline" || root["jobs"].present()) {
    read.is_pipeline = true;
    ASSIGN_OR_RETURN(read.jobs, ReadAzurePipeline(root, context));
  } else if (root["command"].present() || root["trial"].present() ||
             root["component"].present() ||
             absl::StrContains(root["$schema"].Text(), "Job.") ||
             type == "command" || type == "sweep") {
    ASSIGN_OR_RETURN(const AzureStep step, FindAzureStep(root, context));
    ASSIGN_OR_RETURN(read.jobs.emplace_back(), ReadAzureJob(step, {}, context));
  } else {
    return root.Error(
        "describes ",
        type.empty() ? "something" : absl::StrCat("'", Printable(type), "'"),
        " in Azure ML, which is not a job that Muster runs; submit a command, "
        "sweep, pipeline or AutoML job. For compute see `muster pools create`, "
        "and for data `muster data add`");
  }
  return read;
}

// The importer has given each input that it took to the jobs that use it.
void OverrideWithFlags(const JobFlags& flags, const Import& context,
                       JobRequest& job) {
  const JobRequest from_file = job;
  flags.ApplyTo(job);
  for (const std::string& name : context.taken_inputs) {
    job.spec.mutable_inputs()->erase(name);
    job.inputs.erase(name);
  }
  for (const auto& [name, input] : from_file.spec.inputs()) {
    if (job.spec.inputs().contains(name) && input.job() >= 0) continue;
    (*job.spec.mutable_inputs())[name] = input;
    job.inputs.erase(name);
    if (from_file.inputs.contains(name))
      job.inputs[name] = from_file.inputs.at(name);
  }
  if (job.in_place) job.code.clear();
  if (job.spec.ddp() && !flags.Has("procs-per-node"))
    job.spec.clear_procs_per_node();
  // Each of the workers has a port.
  if (from_file.spec.ports() > 0 && !flags.Has("ports"))
    job.spec.set_ports(from_file.spec.ports() -
                       from_file.spec.procs_per_node() +
                       (job.spec.ddp() ? static_cast<int>(job.spec.gpus())
                                       : job.spec.procs_per_node()));
}

void NoteWhatIsLeftOut(const Import& context) {
  for (const auto& [name, value] : context.given.spec.params()) {
    if (!context.taken_params.contains(name))
      Note(absl::StrCat(
          "--param ", name,
          " overrides none of the file's inputs; check its spelling."));
  }
  for (const auto& [name, input] : context.given.spec.inputs()) {
    if (!context.taken_inputs.contains(name))
      Note(absl::StrCat(
          "--input ", name,
          " overrides none of the file's inputs; check its spelling."));
  }
  for (const std::string& remark : context.remarks) Note(remark + ".");
  for (const Field& document : context.documents) {
    const std::vector<std::string> unread = document.Unread();
    if (!unread.empty())
      Note(absl::StrCat(
          document.file, ": ignored, as Muster has no use for ",
          unread.size() == 1 ? "it: " : "them: ", ListSome(unread, 100), "."));
  }
}

}  // namespace

absl::StatusOr<CloudJobs> ReadCloudFile(const Arguments& arguments,
                                        const JobFlags& flags, bool dry_run,
                                        bool takes_automl) {
  // A pipe can be read only once, and is left to Muster's own reader.
  std::error_code unused;
  if (arguments.operands.size() != 1 ||
      !std::filesystem::is_regular_file(arguments.operands[0], unused))
    return CloudJobs();
  const Path path = arguments.operands[0];
  const absl::StatusOr<std::string> text = ReadDocumentText(path);
  if (!text.ok()) return CloudJobs();
  absl::StatusOr<Field> parsed = ParseDocument(path, *text);
  if (!parsed.ok()) {
    if (absl::StrContains(*text, "azureml") ||
        absl::StrContains(*text, "\"nodeCount\""))
      return parsed.status();
    return CloudJobs();
  }
  Import context;
  const Field& root = context.documents.emplace_back(*std::move(parsed));
  if (!IsBatchAiFile(root) && !IsAzureFile(root)) return CloudJobs();
  if (IsAutoMl(root) && !takes_automl)
    return root.Error(
        "is an AutoML job; use `muster submit` or `muster run` in a terminal");
  root["$schema"].MarkRead();
  flags.ApplyTo(context.given);
  context.command = arguments.command;
  if (context.command && context.command->empty()) context.command.reset();

  ASSIGN_OR_RETURN(CloudJobs read, ReadCloudJobs(root, context));
  for (JobRequest& job : read.jobs) {
    OverrideWithFlags(flags, context, job);
    RETURN_IF_ERROR(At(
        read.is_pipeline ? root["jobs"][job.spec.name()].Place() : root.Place(),
        Complete(job)));
  }
  absl::StatusOr<std::vector<JobRequest>> ordered =
      InOrderOfNeed(std::move(read.jobs));
  RETURN_IF_ERROR(At(root.Place(), ordered.status()));
  read.jobs = *std::move(ordered);
  NoteWhatIsLeftOut(context);
  if (!dry_run && !context.lacks.empty())
    return absl::InvalidArgumentError(absl::StrJoin(context.lacks, ". "));
  for (const std::string& lack : context.lacks) Note(lack + ".");
  return read;
}

}  // namespace muster::cli
