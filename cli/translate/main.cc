// muster-translate: reads a job file for the web page. It takes a
// TranslateJobFileRequest on standard input, whose files lie in its working
// directory, and sees no others. It prints the response, and gives its notes,
// and last any error, as lines on standard error.

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "cli/import/cloud_file.h"
#include "cli/render/console.h"
#include "cli/slurm/batch_job.h"
#include "cli/submit/job_file.h"
#include "cli/submit/pipeline_file.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "muster/v1/web_service.pb.h"

namespace muster::cli {
namespace {

constexpr unsigned kMostSeconds = 5;
[[maybe_unused]] constexpr rlim_t kMostMemoryBytes = 1024 * kMiB;

class Translator {
 public:
  Translator(Path root, const v1::TranslateJobFileRequest& request)
      : root_(std::move(root)), request_(request) {}

  absl::StatusOr<v1::TranslateJobFileResponse> Run() {
    const Path file = request_.path();
    const std::vector<std::string> options(request_.options().begin(),
                                           request_.options().end());
    ASSIGN_OR_RETURN(Arguments arguments, Parse({.program = "muster submit",
                                                 .options = flags_.Options()},
                                                options));
    if (!arguments.operands.empty())
      return absl::InvalidArgumentError(
          absl::StrCat("'", arguments.operands.front(),
                       "' is not an option; they look like --gpus 2"));
    const std::string name = Absolute(file);
    if (!Exists(name))
      return absl::InvalidArgumentError(
          absl::StrCat(file.native(), " is not among the files"));
    arguments.operands = {name};
    if (slurm::IsSlurmScript(name)) {
      RETURN_IF_ERROR(AddSlurmScript(name));
      return response_;
    }
    ASSIGN_OR_RETURN(std::vector<JobRequest> jobs, ReadJobs(arguments));
    for (JobRequest& job : jobs) AddDraft(std::move(job));
    return response_;
  }

 private:
  absl::StatusOr<std::vector<JobRequest>> ReadJobs(
      const Arguments& arguments) const {
    ASSIGN_OR_RETURN(CloudJobs cloud,
                     ReadCloudFile(arguments, flags_, /*dry_run=*/true));
    if (!cloud.jobs.empty()) return std::move(cloud.jobs);
    const Path file = arguments.operands.front();
    ASSIGN_OR_RETURN(const std::vector<YamlEntry> entries,
                     ReadYamlFile(file, PipelineKeys()));
    if (std::ranges::count(entries, "jobs", &YamlEntry::option) > 0)
      return ReadPipelineFile(file, flags_);
    ASSIGN_OR_RETURN(JobRequest job, flags_.Resolve(arguments));
    return std::vector{std::move(job)};
  }

  absl::Status AddSlurmScript(const std::string& file) {
    RETURN_IF_ERROR(slurm::CheckFlagsSuitScript(flags_));
    ASSIGN_OR_RETURN(const slurm::Script script,
                     slurm::ReadSbatchLine({"--snapshot", file}));
    ASSIGN_OR_RETURN(
        slurm::BatchJob job,
        slurm::MakeBatchJob(
            script,
            {.nodes = {request_.nodes().begin(), request_.nodes().end()},
             .queues = {request_.queues().begin(), request_.queues().end()}}));
    flags_.ApplyTo(job.request);
    job.batch.clear_inheritance();  // It would be the scheduler's.
    ASSIGN_OR_RETURN(const auto files, slurm::CompleteBatchJob(job));
    for (std::string& word : *job.request.spec.mutable_command()) {
      if (word == file) word = request_.path();
    }
    v1::JobDraft::MadeInput& input =
        (*AddDraft(std::move(job.request))
              .mutable_made_inputs())[slurm::kBatchInput];
    for (const auto& [name, content] : files) {
      v1::InlineFile& made = *input.add_files();
      made.set_path(name);
      made.set_content(content);
    }
    response_.set_fixed_shape(true);
    return absl::OkStatus();
  }

  // Empty for the top, and nothing for what is outside.
  std::optional<std::string> AmongTheFiles(const Path& path) const {
    const Path relative = Absolute(path).lexically_relative(root_);
    if (relative.empty() || *relative.begin() == "..") return std::nullopt;
    return relative == "."
               ? ""
               : std::string(absl::StripSuffix(relative.native(), "/"));
  }

  v1::JobDraft& AddDraft(JobRequest job) {
    v1::JobDraft& draft = *response_.add_jobs();
    v1::JobSpec& spec = *draft.mutable_spec() = std::move(job.spec);
    if (job.in_place)
      Note(
          "A browser has no directory on the nodes, so the job runs in a "
          "snapshot, not in place.");
    spec.clear_in_place_directory();
    spec.clear_umask();
    draft.set_ignore_file(job.ignore_file);
    for (const Path& file : job.secret_files)
      draft.add_secret_files(AmongTheFiles(file).value_or(file));
    const std::optional<std::string> code =
        AmongTheFiles(job.code.empty() ? "." : job.code);
    if (!code)
      Note(
          "The code that the file names is outside the chosen folder; choose "
          "one that holds both.");
    draft.set_code_folder(code.value_or(""));
    for (const auto& [name, path] : job.inputs) {
      if (const std::optional<std::string> folder = AmongTheFiles(path)) {
        (*draft.mutable_input_folders())[name] = *folder;
        spec.mutable_inputs()->erase(name);
      } else if (path.is_absolute() &&
                 !path.native().starts_with(root_.parent_path().native())) {
        (*spec.mutable_inputs())[name].set_node_path(path.native());
        Note(absl::StrCat("The input ", name,
                          " is outside the chosen folder, so ", path.native(),
                          " is taken for a path on the nodes."));
      } else {
        Note(absl::StrCat("The input ", name,
                          " is outside the chosen folder; choose one that "
                          "holds it, or name a data set with --input ",
                          name, "=NAME."));
      }
    }
    return draft;
  }

  const Path root_;
  const v1::TranslateJobFileRequest& request_;
  JobFlags flags_;
  v1::TranslateJobFileResponse response_;
};

int Main(const std::vector<std::string>& words) {
  v1::TranslateJobFileRequest request;
  if (words != std::vector<std::string>{"--for-scheduler"} ||
      !request.ParseFromFileDescriptor(STDIN_FILENO)) {
    Note(
        "muster-translate is the scheduler's helper; use `muster submit FILE "
        "--dry-run`");
    return kExitUsage;
  }
  alarm(kMostSeconds);
#ifndef MUSTER_SANITIZE  // A sanitizer maps terabytes.
  const rlimit memory = {kMostMemoryBytes, kMostMemoryBytes};
  setrlimit(RLIMIT_DATA, &memory);
#endif
  const Path root = Absolute(".");
  ConfineFilesTo(root);
  const absl::StatusOr<v1::TranslateJobFileResponse> response =
      Translator(root, request).Run();
  const absl::Status status =
      response.ok() ? Print(response->SerializeAsString()) : response.status();
  if (!status.ok()) Note(status.message());
  return status.ok() ? EXIT_SUCCESS : kExitUsage;
}

}  // namespace

}  // namespace muster::cli

int main(int argc, char** argv) {
  return muster::cli::Main({argv + 1, argv + argc});
}
