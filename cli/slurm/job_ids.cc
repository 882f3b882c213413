#include "cli/slurm/job_ids.h"

#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/render/console.h"
#include "cli/slurm/flags.h"
#include "common/base/array_shape.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::slurm {

absl::StatusOr<std::vector<int64_t>> ResolveJobIds(const cli::Client& client,
                                                   std::string_view text) {
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(text, absl::MaxSplits('_', 1));
  const absl::StatusOr<int64_t> id = ParseInteger(parts.first, 1, INT64_MAX);
  const absl::Status invalid = absl::NotFoundError(
      absl::StrCat("Invalid job id specified: ", Printable(text)));
  if (!id.ok()) return invalid;
  const absl::StatusOr<v1::Job> job = client.GetJob(*id);
  if (!job.ok()) return absl::IsNotFound(job.status()) ? invalid : job.status();
  if (parts.second.empty() || parts.second == "*") return std::vector{*id};
  const absl::StatusOr<ArrayShape> wanted = ArrayShape::Parse(
      absl::StripSuffix(absl::StripPrefix(parts.second, "["), "]"));
  if (!wanted.ok() || !job->has_elements()) return invalid;
  std::set<int> indices;
  for (int place = 0; place < wanted->size(); ++place)
    indices.insert(wanted->IndexAt(place));
  ASSIGN_OR_RETURN(const ArrayShape all,
                   ArrayShape::Parse(job->spec().array()));
  std::vector<int64_t> ids;
  for (int place = 0; place < all.size(); ++place) {
    if (indices.contains(all.IndexAt(place))) ids.push_back(*id + 1 + place);
  }
  if (ids.empty()) return invalid;
  return ids;
}

std::vector<std::string> SplitJobList(std::string_view list) {
  std::vector<std::string> items;
  for (const std::string_view part :
       absl::StrSplit(list, ',', absl::SkipEmpty())) {
    if (!items.empty() && absl::StrContains(items.back(), '[') &&
        !items.back().ends_with(']')) {
      absl::StrAppend(&items.back(), ",", part);
    } else {
      items.emplace_back(part);
    }
  }
  return items;
}

absl::StatusOr<std::vector<v1::Job>> ListUnfinished(const cli::Client& client) {
  v1::ListJobsRequest request;
  for (const v1::JobState state :
       {v1::JOB_STATE_QUEUED, v1::JOB_STATE_STARTING, v1::JOB_STATE_RUNNING,
        v1::JOB_STATE_STOPPING})
    request.add_states(state);
  return client.ListJobs(request, 0);
}

absl::StatusOr<cli::Client> ConnectToCluster() {
  ASSIGN_OR_RETURN(const cli::Settings settings, cli::ResolveSettings({}));
  return cli::Client::Connect(settings, cli::Note);
}

}  // namespace muster::slurm
