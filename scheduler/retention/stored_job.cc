#include "scheduler/retention/stored_job.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "scheduler/blobs/save_store.h"
#include "scheduler/core/ids.h"
#include "scheduler/retention/log_archive.h"

namespace muster::scheduler {

std::set<std::string> StoredJob::Outputs() const {
  std::set<std::string> digests;
  for (const Attempt& attempt : job.attempts) {
    for (const Task& task : attempt.tasks)
      digests.insert(task.status.outputs_digest);
  }
  for (const Property& property : properties) {
    if (property.name.starts_with(SaveStore::kOutputsPrefix))
      digests.insert(*property.value);
  }
  digests.erase("");
  return digests;
}

std::vector<v1::FileEntry> StoredJob::ArchivedLogs(LogKind kind) const {
  std::vector<v1::FileEntry> entries;
  for (const Property& property : properties) {
    if (v1::Manifest manifest;
        property.name.starts_with(LogArchive::PrefixOf(kind)) &&
        manifest.ParseFromString(*property.value))
      entries.insert(entries.end(), manifest.entries().begin(),
                     manifest.entries().end());
  }
  return entries;
}

absl::Status ForEachStoredJob(
    Store& store, Catalog& catalog, JobQuery query,
    absl::FunctionRef<absl::Status(const StoredJob&)> visit) {
  std::map<JobId, bool> removed_arrays;
  for (query.limit = 1000;;) {
    ASSIGN_OR_RETURN(const std::vector<Job> page, store.ListJobs(query));
    if (page.empty()) return absl::OkStatus();
    query.before = page.back().id;
    ASSIGN_OR_RETURN(
        std::vector<Property> all,
        catalog.ListJobsProperties(page.back().id, page.front().id));
    std::ranges::sort(all, {}, &Property::job);
    for (const Job& job : page) {
      StoredJob stored = {
          job, std::ranges::equal_range(all, job.id, {}, &Property::job)};
      stored.is_removed =
          std::ranges::count(stored.properties, kRemovedProperty,
                             &Property::name) > 0;
      if (job.element && !removed_arrays.contains(job.element->array)) {
        ASSIGN_OR_RETURN(
            const auto remover,
            catalog.FindProperty(job.element->array, kRemovedProperty));
        removed_arrays[job.element->array] = remover.has_value();
      }
      stored.is_removed |= job.element && removed_arrays[job.element->array];
      RETURN_IF_ERROR(visit(stored));
    }
  }
}

absl::StatusOr<std::optional<absl::Time>> EndOfWhole(Store& store,
                                                     const Job& job) {
  // An element's spec is only a copy, unless it was changed.
  if (job.spec->message.pin() && (!job.element || job.element->was_changed))
    return std::nullopt;
  if (!job.element || !job.end_time) return job.end_time;
  ASSIGN_OR_RETURN(const std::optional<Job> array,
                   store.FindJob(job.element->array));
  return array ? EndOfWhole(store, *array) : job.end_time;
}

absl::StatusOr<absl::Time> TrustedHorizon(Catalog& catalog) {
  ASSIGN_OR_RETURN(const absl::Time horizon, catalog.ExpiryHorizon());
  if (horizon <= absl::Now()) return horizon;
  // It comes of a clock that was ahead, and would take every new job.
  RETURN_IF_ERROR(catalog.SetExpiryHorizon(absl::UnixEpoch()));
  return absl::UnixEpoch();
}

absl::Status CheckNotRemoved(Catalog& catalog, const Job& job) {
  if (!job.end_time) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::optional<std::string> remover,
                   catalog.FindProperty(job.id, kRemovedProperty));
  if (!remover && job.element) {
    ASSIGN_OR_RETURN(
        remover, catalog.FindProperty(job.element->array, kRemovedProperty));
  }
  if (!remover) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("job ", Number(job.id), " was removed: ", *remover,
                   " deleted its files, logs and metrics with `muster remove`; "
                   "only an older "
                   "backup has them"));
}

absl::Status CheckNotExpired(Store& store, Catalog& catalog, const Job& job) {
  if (!job.end_time) return absl::OkStatus();
  RETURN_IF_ERROR(CheckNotRemoved(catalog, job));
  ASSIGN_OR_RETURN(const absl::Time horizon, TrustedHorizon(catalog));
  if (*job.end_time >= horizon) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::optional<absl::Time> end, EndOfWhole(store, job));
  if (!end || *end >= horizon) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "job ", Number(job.id),
      " has expired: the scheduler's retention or `muster gc` deleted the "
      "files and logs of jobs that ended before ",
      absl::FormatTime("%Y-%m-%d %H:%M UTC", horizon, absl::UTCTimeZone()),
      "; its metrics remain, and an older backup has the rest"));
}

}  // namespace muster::scheduler
