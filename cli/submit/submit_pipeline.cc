#include "cli/submit/submit_pipeline.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/render/console.h"
#include "cli/render/cost_text.h"
#include "cli/submit/follow.h"
#include "cli/submit/submit.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::cli {
namespace {

// One snapshot serves these jobs, which have the same code folder. It leaves
// out the folders that go as inputs.
absl::Status SendSharedFiles(const Client& client,
                             const std::vector<JobRequest*>& jobs) {
  JobRequest shared = {
      .in_place = std::ranges::all_of(jobs, &JobRequest::in_place),
      .code = jobs.front()->code,
      .ignore_file = jobs.front()->ignore_file};
  shared.spec.set_python_environment(jobs.front()->spec.python_environment());
  for (const JobRequest* job : jobs) {
    shared.secret_files.insert(shared.secret_files.end(),
                               job->secret_files.begin(),
                               job->secret_files.end());
    for (const auto& [name, folder] : job->inputs) {
      if (Absolute(folder) == Absolute(shared.code / name))
        (*shared.spec.mutable_inputs())[name];
    }
  }
  ASSIGN_OR_RETURN(JobFiles files, SelectFiles(shared));
  RETURN_IF_ERROR(SendFiles(client, std::move(files), shared.spec));
  for (JobRequest* job : jobs) {
    if (!job->in_place) {
      job->spec.set_code_digest(shared.spec.code_digest());
      *job->spec.mutable_source_folders() = shared.spec.source_folders();
    }
    *job->spec.mutable_provenance() = shared.spec.provenance();
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<v1::Job>> SubmitAll(const Client& client,
                                               std::vector<JobRequest> jobs) {
  std::map<Path, std::vector<JobRequest*>> by_code;
  for (JobRequest& job : jobs) by_code[job.code].push_back(&job);
  for (const auto& [code, sharing] : by_code)
    RETURN_IF_ERROR(SendSharedFiles(client, sharing));
  v1::SubmitPipelineRequest request;
  for (JobRequest& job : jobs) {
    JobFiles files;
    RETURN_IF_ERROR(ReadSecretFiles(job));
    ASSIGN_OR_RETURN(files.inputs, SelectInputs(job));
    RETURN_IF_ERROR(SendFiles(client, std::move(files), job.spec));
    *request.add_specs() = std::move(job.spec);
  }
  return client.SubmitPipeline(std::move(request));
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

absl::StatusOr<int> SubmitPipelineJobs(const Client& client,
                                       std::vector<JobRequest> requests,
                                       bool follow) {
  ASSIGN_OR_RETURN(const std::vector<v1::Job> jobs,
                   SubmitAll(client, std::move(requests)));
  std::vector<std::string> named;
  std::string ids;
  for (const v1::Job& job : jobs) {
    named.push_back(absl::StrCat(job.name(), " as job ", job.id()));
    absl::StrAppend(&ids, job.id(), "\n");
  }
  Note(absl::StrCat("Submitted ", ListSome(named, named.size()), "."));
  for (const v1::Job& job : jobs) {
    if (const std::string cost = QuoteCost(job); !cost.empty()) Note(cost);
  }
  if (follow) return FollowInTurn(client, jobs);
  RETURN_IF_ERROR(Print(ids));
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
