#include "common/jobs/input_source.h"

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/labels.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/s3/s3.h"

namespace muster {

absl::StatusOr<DatasetName> DatasetName::Parse(std::string_view text) {
  const size_t at = text.find('@');
  DatasetName parsed = {.name = std::string(text.substr(0, at))};
  RETURN_IF_ERROR(At("a data set's name", CheckPlainName(parsed.name)));
  if (at == std::string_view::npos || text.substr(at + 1) == "latest")
    return parsed;
  const absl::StatusOr<int64_t> version =
      ParseInteger(absl::StripPrefix(text.substr(at + 1), "v"), 1, INT32_MAX);
  RETURN_IF_ERROR(At("the version after @", version.status()));
  parsed.version = static_cast<int>(*version);
  return parsed;
}

namespace {

bool IsJobName(std::string_view text) {
  return text.find_first_not_of("-0123456789") != std::string_view::npos &&
         IsUtf8(text);
}

}  // namespace

absl::StatusOr<JobReference> ParseJobReference(std::string_view text,
                                               const JobNames& jobs) {
  if (const auto named = jobs.find(text); named != jobs.end())
    return JobReference{named->second};
  if (const absl::StatusOr<int64_t> id = ParseInteger(text, 1, INT64_MAX);
      id.ok())
    return JobReference{*id};
  if (jobs.empty() && IsJobName(text))
    return JobReference{.name = std::string(text)};
  if (jobs.empty())
    return absl::InvalidArgumentError(
        absl::StrCat("'", Printable(text),
                     "' is not a job's id, its name, or `last`; `muster jobs "
                     "--all` lists them"));
  std::vector<std::string> names;
  names.reserve(jobs.size());
  for (const auto& [name, id] : jobs) names.push_back(name);
  return absl::InvalidArgumentError(absl::StrCat("the pipeline has no job '",
                                                 Printable(text), "'; it has ",
                                                 ListSome(names, 10)));
}

bool HasSourcePrefix(std::string_view source) {
  return source.starts_with("node:") || source.starts_with("job:") ||
         source.starts_with("data:") || absl::StrContains(source, "://");
}

absl::StatusOr<v1::Input> ParseInput(std::string_view source,
                                     const JobNames& jobs) {
  v1::Input input;
  if (absl::ConsumePrefix(&source, "node:")) {
    if (source.empty())
      return absl::InvalidArgumentError("a path is missing after node:");
    input.set_node_path(source);
  } else if (source.starts_with(kS3Scheme)) {
    ASSIGN_OR_RETURN(const S3Url url, S3Url::Parse(source));
    input.set_bucket_url(url.ToString());
  } else if (absl::ConsumePrefix(&source, "job:")) {
    std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(source, absl::MaxSplits('/', 1));
    input.set_now(absl::ConsumeSuffix(&parts.first, "@now"));
    ASSIGN_OR_RETURN(const JobReference job,
                     ParseJobReference(parts.first, jobs));
    input.set_job(job.id);
    input.set_job_name(job.name);
    input.set_job_path(absl::StripSuffix(parts.second, "/"));
  } else if (absl::StrContains(source, "://")) {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", Printable(source.substr(0, source.find("://"))),
        "://' is not a source that Muster reads, which only s3:// is; download "
        "the files, and name their folder"));
  } else {
    ASSIGN_OR_RETURN(const DatasetName dataset,
                     DatasetName::Parse(absl::StripPrefix(source, "data:")));
    input.set_dataset(dataset.name);
    input.set_version(dataset.version);
  }
  return input;
}

std::string TypedSource(const v1::Input& input) {
  if (!input.dataset().empty())
    return absl::StrCat(
        "data:", input.dataset(),
        input.version() == 0 ? "" : absl::StrCat("@", input.version()));
  if (!input.bucket_url().empty()) return input.bucket_url();
  if (!input.node_path().empty()) return "node:" + input.node_path();
  return absl::StrCat(
      "job:",
      input.job_name().empty() ? absl::StrCat(input.job()) : input.job_name(),
      input.now() ? "@now" : "", input.job_path().empty() ? "" : "/",
      input.job_path());
}

}  // namespace muster
