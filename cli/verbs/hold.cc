// `hold` and `release`.

#include <cstdlib>
#include <ranges>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "cli/render/console.h"
#include "cli/render/job_text.h"
#include "cli/verbs/verbs.h"
#include "common/base/status.h"

namespace muster::cli {
namespace {

// One job that cannot be changed is no reason to spare the others.
absl::StatusOr<int> ChangeEach(
    const std::vector<int64_t>& ids,
    absl::FunctionRef<absl::StatusOr<std::string>(int64_t)> change) {
  int exit_status = EXIT_SUCCESS;
  for (const int64_t id : ids) {
    const absl::StatusOr<std::string> news = change(id);
    if (absl::IsNotFound(news.status()) ||
        absl::IsFailedPrecondition(news.status())) {
      Note(absl::StrCat("muster: ", news.status().message()));
      exit_status = kExitFailure;
      continue;
    }
    RETURN_IF_ERROR(news.status());
    Note(absl::StrCat("Job ", id, " ", *news, "."));
  }
  return exit_status;
}

absl::StatusOr<std::vector<int64_t>> ListHeld(const Client& client) {
  v1::ListJobsRequest request;
  for (const v1::JobState state :
       {v1::JOB_STATE_QUEUED, v1::JOB_STATE_STARTING, v1::JOB_STATE_RUNNING,
        v1::JOB_STATE_STOPPING})
    request.add_states(state);
  ASSIGN_OR_RETURN(const std::vector<v1::Job> jobs,
                   client.ListJobs(request, 0));
  std::vector<int64_t> ids;
  for (const v1::Job& job : std::views::reverse(jobs)) {
    if (job.held()) ids.push_back(job.id());
  }
  return ids;
}

}  // namespace

absl::StatusOr<int> HoldVerb(Invocation& invocation) {
  bool now = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"ID... [OPTIONS]"},
           .summary = "Keeps jobs from starting, or from starting again, until "
                      "`muster release`. They keep their place in line.",
           .options = {{"now", "",
                        "Also stop those that run, with their grace. Once "
                        "released, they go on with their saved files.",
                        Into(now)}},
           .examples = {"muster hold 12 13", "muster hold --now 12"}}));
  ASSIGN_OR_RETURN(const std::vector<int64_t> ids,
                   invocation.JobIds(arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  return ChangeEach(ids, [&](int64_t id) -> absl::StatusOr<std::string> {
    ASSIGN_OR_RETURN(const v1::Job job, client.Hold(id, now));
    if (job.state() == v1::JOB_STATE_QUEUED) return "is held";
    if (job.has_elements() && now)
      return "is held, and its elements that run are being stopped";
    if (job.state() == v1::JOB_STATE_STOPPING)
      return "is being stopped, and then held";
    return absl::StrCat(
        "runs on, but will not start again; to stop it too: muster hold --now ",
        id);
  });
}

absl::StatusOr<int> ReleaseVerb(Invocation& invocation) {
  bool all = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"ID... [OPTIONS]", "--all [OPTIONS]"},
           .summary = "Lets held jobs start. It also ends a job's pause "
                      "between attempts.",
           .options = {{"all", "", "Every job that is held.", Into(all)}},
           .examples = {"muster release 12 13"}}));
  std::vector<int64_t> ids;
  if (all) {
    RETURN_IF_ERROR(invocation.AtMost(0, arguments));
  } else {
    ASSIGN_OR_RETURN(ids, invocation.JobIds(arguments));
  }
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  if (all) {
    ASSIGN_OR_RETURN(ids, ListHeld(client));
    if (ids.empty()) Note("No job is held.");
  }
  return ChangeEach(ids, [&](int64_t id) -> absl::StatusOr<std::string> {
    ASSIGN_OR_RETURN(const v1::Job job, client.Release(id));
    return absl::StrCat(
        job.has_end_time() ? "has ended, and is " : "is released, and is ",
        StateName(job.state()));
  });
}

}  // namespace muster::cli
