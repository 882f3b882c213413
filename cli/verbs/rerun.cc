#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "cli/render/console.h"
#include "cli/slurm/batch_job.h"
#include "cli/submit/conda_file.h"
#include "cli/submit/follow.h"
#include "cli/submit/job_request.h"
#include "cli/submit/provenance.h"
#include "cli/submit/submit.h"
#include "cli/verbs/verbs.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/jobs/job_spec.h"

namespace muster::cli {
namespace {

// Returns those that the environment has now, if it is on this machine.
std::vector<std::string> NoteChangedPackages(const Client& client,
                                             const v1::Job& old) {
  const std::string& environment = old.spec().python_environment();
  std::vector<std::string> now = ListPackages(environment);
  if (now.empty()) return now;
  const std::vector<std::string> before =
      client.GetPackages(old.id()).value_or(std::vector<std::string>());
  if (!before.empty() && before != now)
    Note(absl::StrCat("The Python environment ", environment,
                      " has changed since job ", old.id(), ": ",
                      ListSome(DescribePackageChanges(before, now), 10), "."));
  return now;
}

absl::StatusOr<JobFiles> SelectNewFiles(JobRequest& request, bool fresh_code,
                                        const v1::DraftJobResponse& draft) {
  if (!request.conda.empty()) {
    RETURN_IF_ERROR(
        At("conda", ReadCondaFile(request.conda, request.code, request.spec)));
    request.spec.clear_environment_from();
  }
  fresh_code |= !request.code.empty();
  RETURN_IF_ERROR(CompleteJobSpec(request.spec));
  JobFiles files;
  RETURN_IF_ERROR(ReadSecretFiles(request));
  for (const std::string& name : draft.secret_files())
    request.secret_files.insert(request.secret_files.end(),
                                {name, request.code / name});
  ASSIGN_OR_RETURN(files.inputs, SelectInputs(request));
  if (!fresh_code && !request.in_place) return files;
  request.spec.clear_code_digest();
  if (request.in_place) request.code = request.spec.in_place_directory();
  ASSIGN_OR_RETURN(files.code, SelectSnapshot(request));
  return files;
}

}  // namespace

absl::StatusOr<int> RerunVerb(Invocation& invocation) {
  bool resume = false;
  std::string checkpoint;
  bool fresh_code = false;
  bool follow = false;
  JobFlags flags;
  std::vector<Option> options = {
      {"resume", "",
       "Start from the saved files and the last checkpoint of the old job, "
       "which must have ended.",
       Into(resume)},
      {"checkpoint", "NAME",
       "Resume from this one of those that `muster show` lists.",
       Into(checkpoint)},
      {"fresh-code", "",
       "Take a new snapshot of the current directory, instead of the old "
       "job's.",
       Into(fresh_code)},
      {"follow", "", "Follow the new job, as `muster run` does.", Into(follow),
       'f'}};
  std::ranges::move(flags.Overrides(/*except=*/{"in-place"}),
                    std::back_inserter(options));
  ASSIGN_OR_RETURN(
      Arguments arguments,
      invocation.Parse(
          {.usages = {"ID [OPTIONS] [-- COMMAND...]"},
           .summary =
               "Submits a new job with an old one's code, inputs, command and "
               "options, except for those given here, and prints its id. A "
               "COMMAND that begins with a dash or KEY=VALUE is added to the "
               "old one "
               "instead of replacing it.",
           .options = std::move(options),
           .examples = {
               "muster rerun 12", "muster rerun 12 --resume --time-limit 4h",
               "muster rerun 12 --resume -- --epochs 20",
               "muster rerun 12 --fresh-code -- python train.py --lr 0.001"}}));
  const std::optional<std::vector<std::string>> command =
      std::exchange(arguments.command, std::nullopt);
  ASSIGN_OR_RETURN(const int64_t id, invocation.JobId(arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const v1::Job old, client.GetJob(id));

  if (slurm::IsBatchJob(old.spec()))
    RETURN_IF_ERROR(slurm::CheckFlagsSuitScript(flags, /*allow_array=*/true));
  resume |= !checkpoint.empty();
  if (command && command->empty())
    return absl::InvalidArgumentError(
        "no command follows --; give one, or leave -- out to keep the old one");
  v1::DraftJobRequest wanted;
  wanted.set_rerun_of(id);
  wanted.set_resume(resume);
  wanted.set_checkpoint(Printable(checkpoint));
  for (const std::string& word : command.value_or(std::vector<std::string>())) {
    if (!IsUtf8(word))
      return absl::InvalidArgumentError(
          absl::StrCat("command: '", Printable(word), "' must be UTF-8 text"));
    wanted.add_command(word);
  }
  flags.MoveTo(wanted);
  ASSIGN_OR_RETURN(const v1::DraftJobResponse draft, client.Draft(wanted));
  for (const std::string& note : draft.notes()) Note(note);
  JobRequest request = {.spec = draft.spec(),
                        .in_place = !draft.spec().in_place_directory().empty()};
  flags.ApplyTo(request);
  ASSIGN_OR_RETURN(JobFiles files, SelectNewFiles(request, fresh_code, draft));
  files.packages = NoteChangedPackages(client, old);
  ASSIGN_OR_RETURN(const v1::Job job,
                   UploadAndSubmit(client, request.spec, std::move(files)));
  if (follow) return Follow(client, job);
  if (!resume && !old.checkpoints().empty())
    Note(absl::StrCat(
        "Job ", job.id(),
        " starts from the beginning; --resume would have used the checkpoint ",
        old.checkpoints().rbegin()->name(), "."));
  return PrintId(job);
}

}  // namespace muster::cli
