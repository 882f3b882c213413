#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "cli/render/job_text.h"
#include "cli/render/json.h"
#include "cli/verbs/verbs.h"
#include "common/base/labels.h"

namespace muster::cli {
namespace {

constexpr int kDefaultLimit = 100;

absl::Status AddStates(std::string_view names, v1::ListJobsRequest& request) {
  for (const std::string_view name : absl::StrSplit(names, ',')) {
    v1::JobState state = v1::JOB_STATE_UNSPECIFIED;
    if (!v1::JobState_Parse("JOB_STATE_" + absl::AsciiStrToUpper(name),
                            &state) ||
        state == v1::JOB_STATE_UNSPECIFIED) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", name,
                       "' is not a state; they are QUEUED, STARTING, RUNNING, "
                       "STOPPING, SUCCEEDED, FAILED and CANCELLED"));
    }
    request.add_states(state);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<int> JobsVerb(Invocation& invocation) {
  v1::ListJobsRequest request;
  std::string array;
  bool all = false;
  bool json = false;
  int limit = kDefaultLimit;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[OPTIONS]"},
           .summary = "Lists the jobs that have not ended, newest first.",
           .options =
               {{"all", "", "Those that have ended too.", Into(all), 'a'},
                {"state", "STATE",
                 "Only those in this state, or in any of a "
                 "comma-separated list.",
                 [&](std::string_view names) {
                   return AddStates(names, request);
                 }},
                {"experiment", "NAME", "Only those of this experiment.",
                 Into(*request.mutable_experiment())},
                {"array", "ID", "All elements of this array, ended or not.",
                 Into(array)},
                {"tag", "TAG",
                 "Only those with this tag, ended or not; repeat it for more.",
                 [&](std::string_view tag) {
                   request.add_tags(tag);
                   return CheckPlainName(tag);
                 }},
                {"limit", "N", "At most N; 0 is no limit. Default: 100.",
                 Into(limit, 0, INT32_MAX - 1)},
                JsonOption(json)},
           .examples = {"muster jobs", "muster jobs --state failed --limit 5",
                        "muster jobs --all --experiment birds --json"}}));
  RETURN_IF_ERROR(invocation.AtMost(0, arguments));
  if (!array.empty()) {
    ASSIGN_OR_RETURN(const int64_t id, invocation.ResolveJob(array));
    request.set_array(id);
  }
  const bool only_live = !all && request.states().empty() && array.empty() &&
                         request.tags().empty();
  if (only_live)
    RETURN_IF_ERROR(AddStates("queued,starting,running,stopping", request));

  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  std::vector<v1::Job> jobs;
  JobTable table;
  int found = 0;
  const auto is_cut = [&] { return limit > 0 && found > limit; };
  RETURN_IF_ERROR(
      client.VisitJobs(request, limit == 0 ? 0 : limit + 1, [&](v1::Job& job) {
        ++found;
        if (is_cut()) return;
        if (json) {
          jobs.push_back(std::move(job));
        } else {
          table.Add(job, absl::Now());
        }
      }));
  if (json || found > 0)
    RETURN_IF_ERROR(Print(json ? RenderJson(jobs) : std::move(table).Render()));
  if (found == 0 && !json)
    Note(only_live
             ? absl::StrCat(
                   "No job ",
                   request.experiment().empty() ? "" : "of that experiment ",
                   "is waiting or running; --all shows those that have ended.")
             : "There are no such jobs.");
  if (is_cut())
    Note(
        absl::StrCat("These are the newest ", limit, "; --limit 0 shows all."));
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
