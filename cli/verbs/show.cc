#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "cli/render/console.h"
#include "cli/render/job_sheet.h"
#include "cli/render/json.h"
#include "cli/render/run_text.h"
#include "cli/verbs/invocation.h"
#include "cli/verbs/verbs.h"
#include "common/base/status.h"

namespace muster::cli {

namespace {

constexpr size_t kRunsShown = 12;

absl::StatusOr<int> ShowPackages(const Client& client, int64_t id, bool json) {
  ASSIGN_OR_RETURN(std::vector<std::string> packages, client.GetPackages(id));
  if (packages.empty())
    Note(absl::StrCat("Job ", id,
                      " recorded no packages, since no conda or virtual "
                      "environment was active at its submission."));
  for (std::string& package : packages)
    package = json ? JsonString(package) : absl::StrCat(package, "\n");
  return Finish(json ? absl::StrCat("[", absl::StrJoin(packages, ", "), "]\n")
                     : absl::StrJoin(packages, ""));
}

}  // namespace

absl::StatusOr<int> ShowVerb(Invocation& invocation) {
  bool json = false;
  bool packages = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"ID [OPTIONS]"},
           .summary = "Shows a job: its state, what it ran and on what, and "
                      "what each attempt was given and used.",
           .options = {{"packages", "",
                        "List the packages of its Python environment instead.",
                        Into(packages)},
                       JsonOption(json)},
           .examples = {"muster show 12", "muster show 12 --json"}}));
  ASSIGN_OR_RETURN(const int64_t id, invocation.JobId(arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  if (packages) return ShowPackages(client, id, json);
  ASSIGN_OR_RETURN(const v1::Job job, client.GetJob(id));
  if (json) return Finish(RenderJson(job));
  std::vector<v1::CompareJobsResponse> reported;
  if (job.restricted()) {
    Note(job.spec().private_()
             ? "The rest of this job is private."
             : absl::StrCat(
                   "The rest of this job is for the members of the queue ",
                   job.spec().queue(), "."));
  } else if (!job.attempts().empty()) {
    v1::CompareJobsRequest request;
    request.add_ids(id);
    ASSIGN_OR_RETURN(reported, client.Compare(request));
  }
  std::vector<v1::Run> runs;
  if (!reported.empty()) {
    ASSIGN_OR_RETURN(runs, client.ListRuns(id));
  }
  if (runs.size() > kRunsShown)
    Note(absl::StrCat("`muster runs ", id, "` lists all ", runs.size(),
                      " runs."));
  runs.resize(std::min(runs.size(), kRunsShown));
  reported.resize(1);
  return Finish(RenderJob(job, reported.front(), absl::Now()) +
                (runs.size() > 1 ? "\n" + RenderRuns(runs) : ""));
}

}  // namespace muster::cli
