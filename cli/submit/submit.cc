#include "cli/submit/submit.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/render/console.h"
#include "cli/render/cost_text.h"
#include "cli/render/job_text.h"
#include "cli/render/progress_bar.h"
#include "cli/submit/git.h"
#include "cli/submit/provenance.h"
#include "common/base/file.h"
#include "common/base/home.h"
#include "common/base/job_bounds.h"
#include "common/base/labels.h"
#include "common/base/params.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/digest.h"
#include "common/files/hash_cache.h"
#include "common/files/local_tree.h"
#include "common/jobs/packages.h"
#include "common/jobs/timetable.h"

namespace muster::cli {
namespace {

// `--input data=birds` may have been meant for the data set.
void WarnOfNamesake(const Client& client, const std::string& input,
                    const Selection& selection) {
  const std::string name = selection.folder.filename();
  if (selection.is_bare_name && client.GetDataset(name, 0).ok())
    Note(absl::StrCat("The input ", input, " is the ",
                      IsDirectory(name) ? "folder" : "file", " ./", name,
                      "; for the data set of that name, write ", input,
                      "=data:", name));
}

}  // namespace

absl::StatusOr<std::map<std::string, Selection>> SelectInputs(
    const JobRequest& request) {
  std::map<std::string, Selection> inputs;
  for (const auto& [name, folder] : request.inputs) {
    absl::StatusOr<Selection> input =
        Exists(folder) && !IsDirectory(folder)
            ? SelectOneFile(folder)
            : SelectInput(folder, request.secret_files);
    RETURN_IF_ERROR(At("the input " + name, input.status()));
    for (const std::string& note : input->notes) Note(note);
    if (!request.in_place && Exists(name) && Absolute(name) != Absolute(folder))
      Note(absl::StrCat("The input ", name, " takes the place of ./", name,
                        " in the snapshot."));
    inputs[name] = *std::move(input);
    inputs[name].is_bare_name = CheckPlainName(folder.native()).ok();
  }
  return inputs;
}

absl::Status ReadSecretFiles(JobRequest& request) {
  for (const Path& path : request.secret_files) {
    absl::StatusOr<std::string> content = ReadFile(path, kMaxSecretFileBytes);
    if (!content.ok())
      return At("secret-file",
                absl::InvalidArgumentError(content.status().message()));
    v1::JobSecrets::File& file =
        *request.spec.mutable_own_secrets()->add_files();
    file.set_name(Printable(path.native()));
    file.set_content(*std::move(content));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Selection>> SelectSnapshot(JobRequest& request) {
  v1::JobSpec& spec = request.spec;
  if (request.in_place) {
    const absl::StatusOr<std::optional<GitView>> git =
        AskGit({.folder = Absolute(request.code.empty() ? "." : request.code),
                .lists_files = false});
    if (absl::IsDeadlineExceeded(git.status()))
      Note(absl::StrCat(git.status().message(),
                        ", so the job records no commit."));
    RecordGitState(git.value_or(std::nullopt), *spec.mutable_provenance());
    return std::nullopt;
  }
  SnapshotOptions options = {
      .folder = Absolute((request.code.empty() ? "." : request.code) / "."),
      .secret_files = request.secret_files,
      .ignore_file = request.ignore_file,
      .editable_projects = EditableProjects(spec)};
  for (const auto& [name, input] : spec.inputs())
    options.input_names.insert(name);
  ASSIGN_OR_RETURN(Snapshot snapshot, SelectCode(options));
  for (const std::string& note : snapshot.selection.notes) Note(note);
  RecordGitState(snapshot.git, *spec.mutable_provenance());
  spec.clear_source_folders();
  for (const auto& [folder, place] : snapshot.source_folders) {
    if (spec.source_folders_size() < kMaxSourceFolders &&
        Printable(folder + place) == folder + place)
      (*spec.mutable_source_folders())[folder] = place;
  }
  return std::move(snapshot.selection);
}

absl::StatusOr<JobFiles> SelectFiles(JobRequest& request) {
  JobFiles files = {.packages =
                        ListPackages(request.spec.python_environment())};
  RETURN_IF_ERROR(ReadSecretFiles(request));
  ASSIGN_OR_RETURN(files.inputs, SelectInputs(request));
  ASSIGN_OR_RETURN(files.code, SelectSnapshot(request));
  const char* tool = request.spec.uv() ? "uv" : "pixi";
  if (const std::string lock = absl::StrCat(tool, ".lock");
      (request.spec.uv() || request.spec.pixi()) && files.code &&
      std::ranges::count(files.code->files, lock, &LocalFile::path) == 0)
    return absl::InvalidArgumentError(LackOfLock(tool));
  return files;
}

absl::StatusOr<std::string> SendFolder(const Client& client,
                                       Selection selection,
                                       const std::string& label,
                                       FileTimes times) {
  HashCache cache(HashCacheDirectory(), selection.folder);
  ProgressBar reading("Reading " + label);
  ASSIGN_OR_RETURN(
      const LocalTree tree,
      HashTree(std::move(selection.files), &cache, std::ref(reading), times));
  reading.Clear();
  ProgressBar sending("Sending " + label);
  const absl::Status sent = client.Upload(tree, std::ref(sending));
  if (absl::IsDataLoss(sent)) cache.Discard();
  RETURN_IF_ERROR(sent);
  return tree.digest;
}

absl::Status SendFiles(const Client& client, JobFiles files,
                       v1::JobSpec& spec) {
  if (files.code && !files.code->files.empty()) {
    ASSIGN_OR_RETURN(*spec.mutable_code_digest(),
                     SendFolder(client, *std::move(files.code), "the code",
                                FileTimes::kKept));
  }
  for (auto& [name, selection] : files.inputs) {
    WarnOfNamesake(client, name, selection);
    ASSIGN_OR_RETURN(*(*spec.mutable_inputs())[name].mutable_digest(),
                     SendFolder(client, std::move(selection), name));
  }
  if (files.packages.empty()) return absl::OkStatus();
  // To the upload, a blob without files is a manifest like any other.
  LocalTree list = {.manifest = absl::StrJoin(files.packages, "\n") + "\n"};
  list.digest = DigestOf(list.manifest);
  spec.mutable_provenance()->set_packages_digest(list.digest);
  return client.Upload(list, nullptr);
}

absl::StatusOr<v1::Job> UploadAndSubmit(const Client& client, v1::JobSpec spec,
                                        JobFiles files) {
  if (!spec.every().empty() && spec.time_zone().empty())
    spec.set_time_zone(LocalZoneName());
  RETURN_IF_ERROR(SendFiles(client, std::move(files), spec));
  ASSIGN_OR_RETURN(v1::Job job, client.Submit(spec));
  if (const std::string cost = QuoteCost(job); !cost.empty()) Note(cost);
  return job;
}

absl::StatusOr<int> PrintId(const v1::Job& job) {
  // These may last for ever.
  if (job.reason_code() == v1::REASON_NO_SUITABLE_NODES ||
      job.reason_code() == v1::REASON_PROVIDER_FAILED ||
      job.reason_code() == v1::REASON_QUEUE_LIMIT)
    Note(absl::StrCat("Job ", job.id(), " is queued: ", job.reason(), "."));
  if (job.reason_code() == v1::REASON_WAITING_FOR_SCHEDULE)
    Note(absl::StrCat("Job ", job.id(), " is ", job.reason(),
                      ". `muster cancel ", job.id(), "` ends it."));
  if (job.reason_code() == v1::REASON_DEPENDENCY_UNMET)
    Note(DescribeEnding(job));
  RETURN_IF_ERROR(Print(absl::StrCat(job.id(), "\n")));
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
