#include "cli/submit/submit.h"

#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "cli/render/console.h"
#include "cli/render/job_text.h"
#include "common/base/status.h"

namespace muster::cli {
namespace {

// Returns the folder's digest.
absl::StatusOr<std::string> Send(const Client& client,
                                 const Selection& selection,
                                 const std::string& label) {
  ASSIGN_OR_RETURN(const LocalTree tree, HashTree(selection.files));
  RETURN_IF_ERROR(client.Upload(tree, [&](int64_t sent, int64_t total) {
    ShowProgress("Sending " + label, sent, total);
  }));
  return tree.digest;
}

}  // namespace

absl::StatusOr<std::map<std::string, Selection>> SelectInputs(
    const JobRequest& request) {
  std::map<std::string, Selection> inputs;
  for (const auto& [name, folder] : request.inputs) {
    absl::StatusOr<Selection> input = SelectInput(folder);
    RETURN_IF_ERROR(At("the input " + name, input.status()));
    for (const std::string& note : input->notes) Note(note);
    if (!request.in_place && Exists(name) && Absolute(name) != Absolute(folder))
      Note(absl::StrCat("The input ", name, " takes the place of ./", name,
                        " in the snapshot."));
    inputs[name] = *std::move(input);
  }
  return inputs;
}

absl::StatusOr<Selection> SelectSnapshot(const JobRequest& request) {
  std::set<std::string> input_names;
  for (const auto& [name, digest] : request.spec.inputs())
    input_names.insert(name);
  ASSIGN_OR_RETURN(Selection code, SelectCode(Absolute("."), input_names));
  for (const std::string& note : code.notes) Note(note);
  return code;
}

absl::StatusOr<JobFiles> SelectFiles(const JobRequest& request) {
  JobFiles files;
  ASSIGN_OR_RETURN(files.inputs, SelectInputs(request));
  if (request.in_place) return files;
  ASSIGN_OR_RETURN(files.code, SelectSnapshot(request));
  return files;
}

absl::StatusOr<v1::Job> UploadAndSubmit(const Client& client, v1::JobSpec spec,
                                        const JobFiles& files) {
  if (files.code && !files.code->files.empty()) {
    ASSIGN_OR_RETURN(*spec.mutable_code_digest(),
                     Send(client, *files.code, "the code"));
  }
  for (const auto& [name, selection] : files.inputs) {
    ASSIGN_OR_RETURN((*spec.mutable_inputs())[name],
                     Send(client, selection, name));
  }
  absl::StatusOr<v1::Job> job = client.Submit(spec);
  return absl::IsOutOfRange(job.status())
             ? absl::InvalidArgumentError(job.status().message())
             : job;
}

absl::StatusOr<int> PrintId(const Client& /*client*/, const v1::Job& job) {
  // These may last for ever.
  if (job.reason_code() == v1::REASON_NO_SUITABLE_NODES ||
      job.reason_code() == v1::REASON_QUEUE_LIMIT)
    Note(absl::StrCat("Job ", job.id(), " is queued: ", job.reason(), "."));
  if (job.reason_code() == v1::REASON_DEPENDENCY_UNMET)
    Note(DescribeEnding(job));
  RETURN_IF_ERROR(Print(absl::StrCat(job.id(), "\n")));
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
