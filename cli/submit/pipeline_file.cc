#include "cli/submit/pipeline_file.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/submit/job_file.h"
#include "common/base/job_bounds.h"
#include "common/base/labels.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::cli {

absl::StatusOr<std::vector<JobRequest>> InOrderOfNeed(
    std::vector<JobRequest> jobs) {
  std::map<int64_t, int64_t> new_ids;
  std::vector<JobRequest> ordered;
  const auto is_met = [&](const v1::Dependency& after) {
    return after.job() > 0 || new_ids.contains(after.job());
  };
  while (ordered.size() < jobs.size()) {
    std::vector<std::string> waiting;
    int64_t next = 0;
    for (int64_t id = -1; next == 0 && id >= -std::ssize(jobs); --id) {
      if (new_ids.contains(id)) continue;
      const v1::JobSpec& spec = jobs[-id - 1].spec;
      waiting.push_back(spec.name());
      if (std::ranges::all_of(spec.after(), is_met)) next = id;
    }
    if (next == 0)
      return absl::InvalidArgumentError(
          absl::StrCat("jobs wait for each other in a circle, so ",
                       ListSome(waiting, 10), " could never start"));
    v1::JobSpec& spec = ordered.emplace_back(std::move(jobs[-next - 1])).spec;
    new_ids[next] = -std::ssize(ordered);
    for (v1::Dependency& after : *spec.mutable_after()) {
      if (after.job() < 0) after.set_job(new_ids.at(after.job()));
    }
    for (auto& [name, input] : *spec.mutable_inputs()) {
      if (input.job() < 0) input.set_job(new_ids.at(input.job()));
    }
  }
  return ordered;
}

absl::StatusOr<std::vector<JobRequest>> ReadPipelineFile(
    const Path& path, const JobFlags& flags) {
  ASSIGN_OR_RETURN(std::vector<YamlEntry> defaults,
                   ReadYamlFile(path, PipelineKeys()));
  const auto found = std::ranges::find(defaults, "jobs", &YamlEntry::option);
  if (found == defaults.end())
    return absl::InvalidArgumentError(
        absl::StrCat(path.native(),
                     ": has no `jobs`; put each job under its name there, or "
                     "submit a single one with `muster submit`"));
  ASSIGN_OR_RETURN(
      const std::vector<YamlEntry> named,
      ReadYamlMap(*found, {}, "train: {command: python train.py}"));
  if (named.empty() || named.size() > kMaxPipelineJobs)
    return absl::InvalidArgumentError(absl::StrCat(
        found->place, ": must hold from 1 to ", kMaxPipelineJobs, " jobs"));
  defaults.erase(found);

  JobRequest base;
  for (const YamlEntry& job : named) {
    RETURN_IF_ERROR(At(job.place, CheckPlainName(job.key)));
    base.ids_by_name.emplace(job.key, -std::ssize(base.ids_by_name) - 1);
  }
  RETURN_IF_ERROR(ApplyEntries(defaults, base));
  std::vector<JobRequest> jobs;
  for (const YamlEntry& job : named) {
    JobRequest& request = jobs.emplace_back(base);
    request.spec.set_name(job.key);
    ASSIGN_OR_RETURN(
        const std::vector<YamlEntry> entries,
        ReadYamlMap(job, JobFileKeys(), "command: python train.py"));
    RETURN_IF_ERROR(ApplyEntries(entries, request));
    // A flag that names another job adds to what the file says.
    const auto from_file = request.spec.after();
    request.spec.clear_after();
    flags.ApplyTo(request);
    request.spec.mutable_after()->MergeFrom(from_file);
    RETURN_IF_ERROR(At(job.place, Complete(request)));
  }
  absl::StatusOr<std::vector<JobRequest>> ordered =
      InOrderOfNeed(std::move(jobs));
  RETURN_IF_ERROR(At(path.native(), ordered.status()));
  return ordered;
}

}  // namespace muster::cli
