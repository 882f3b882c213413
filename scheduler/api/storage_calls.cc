#include "scheduler/api/storage_calls.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <ranges>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/rights.h"
#include "scheduler/blobs/blob_index.h"
#include "scheduler/blobs/digest_set.h"
#include "scheduler/blobs/holds.h"
#include "scheduler/blobs/pack_store.h"
#include "scheduler/blobs/save_store.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/retention/stored_job.h"
#include "scheduler/store/catalog.h"

namespace muster::scheduler {
namespace {

constexpr int kMostRemovedAtOnce = 10'000;
constexpr size_t kLargestItemsShown = 20;

class StorageTally {
 public:
  StorageTally(const JobStorage& storage, absl::Time horizon)
      : storage_(storage), horizon_(horizon) {}

  absl::Status AddDataset(const Dataset& dataset) {
    Owner& owner = owners_[dataset.owner];
    ASSIGN_OR_RETURN(const int64_t bytes, NewBytesIn(dataset.digest, owner));
    owner.totals.set_dataset_bytes(owner.totals.dataset_bytes() + bytes);
    Item& item = datasets_.emplace_back();
    item.set_name(absl::StrCat(dataset.name, "@", dataset.version));
    item.set_owner(dataset.owner);
    item.set_size_bytes(bytes);
    return absl::OkStatus();
  }

  absl::Status AddJob(const StoredJob& stored) {
    const Job& job = stored.job;
    if (stored.is_removed) return absl::OkStatus();
    Owner& owner = owners_[job.owner];
    ASSIGN_OR_RETURN(const int64_t file_bytes, FileBytesOf(stored, owner));
    int64_t log_bytes = 0;
    for (const LogKind kind : {LogKind::kOutput, LogKind::kMetrics}) {
      for (const v1::FileEntry& log : stored.ArchivedLogs(kind))
        log_bytes += log.size_bytes();
    }
    int64_t on_disk = 0;
    for (const Attempt& attempt : job.attempts)
      on_disk += TreeBytes(storage_.logs.Folder(job.id, attempt.number));
    log_bytes = std::max(log_bytes, on_disk);
    owner.totals.set_job_bytes(owner.totals.job_bytes() + file_bytes);
    owner.totals.set_log_bytes(owner.totals.log_bytes() + log_bytes);
    const JobId whole = job.element ? job.element->array : job.id;
    Item& item = jobs_[whole];
    item.set_job(Number(whole));
    item.set_name(job.spec->message.name());
    item.set_owner(job.owner);
    item.set_size_bytes(item.size_bytes() + file_bytes + log_bytes);
    return absl::OkStatus();
  }

  v1::ReportStorageResponse Finish() {
    v1::ReportStorageResponse report;
    for (auto& [name, owner] : owners_) {
      owner.totals.set_name(name);
      *report.add_users() = owner.totals;
    }
    std::ranges::stable_sort(
        *report.mutable_users(), std::greater(), [](const auto& user) {
          return user.dataset_bytes() + user.job_bytes() + user.log_bytes();
        });
    std::vector<Item> items = std::move(datasets_);
    for (auto& [id, item] : jobs_) items.push_back(std::move(item));
    std::ranges::stable_sort(items, std::greater(), &Item::size_bytes);
    for (const Item& item : items | std::views::take(kLargestItemsShown)) {
      if (item.size_bytes() > 0) *report.add_largest() = item;
    }
    return report;
  }

 private:
  using Item = v1::ReportStorageResponse::Item;

  struct Owner {
    v1::ReportStorageResponse::User totals;
    DigestSet counted;
  };

  absl::StatusOr<int64_t> FileBytesOf(const StoredJob& stored,
                                      Owner& owner) const {
    const Job& job = stored.job;
    if (job.end_time && *job.end_time < horizon_) {
      ASSIGN_OR_RETURN(const std::optional<absl::Time> end,
                       EndOfWhole(storage_.store, job));
      if (end && *end < horizon_) return 0;
    }
    std::set<std::string> folders = stored.Outputs();
    folders.merge(SavesOf(job));
    folders.insert(job.spec->message.code_digest());
    for (const auto& [name, input] : job.spec->message.inputs()) {
      // Another user's data set is theirs to answer for.
      if (input.dataset().empty()) folders.insert(input.digest());
    }
    int64_t total = 0;
    for (const std::string& digest : folders) {
      ASSIGN_OR_RETURN(const int64_t bytes, NewBytesIn(digest, owner));
      total += bytes;
    }
    return total;
  }

  absl::StatusOr<int64_t> NewBytesIn(const std::string& digest,
                                     Owner& owner) const {
    if (digest.empty() || owner.counted.Has(digest)) return 0;
    const PackStore& blobs = storage_.files.blobs();
    const absl::StatusOr<v1::Manifest> manifest = blobs.ReadManifest(digest);
    if (absl::IsUnavailable(manifest.status())) return manifest.status();
    if (!manifest.ok()) return 0;
    int64_t bytes = 0;
    const auto count = [&](const std::string& blob) {
      if (owner.counted.Add(blob))
        bytes += blobs.index().Locate(blob).value_or(Extent()).size_bytes;
    };
    blobs.ForEachPart(digest, count);
    for (const v1::FileEntry& entry : manifest->entries())
      blobs.ForEachPart(entry.digest(), count);
    return bytes;
  }

  const JobStorage& storage_;
  const absl::Time horizon_;
  std::map<std::string, Owner> owners_;
  std::vector<Item> datasets_;
  std::map<JobId, Item> jobs_;
};

// Nor its array, nor any of its elements.
absl::Status CheckNotPinned(Store& store, const Job& job) {
  const auto check = [](const Job& each) {
    if (!each.spec->message.pin() ||
        (each.element && !each.element->was_changed))
      return absl::OkStatus();
    return absl::FailedPreconditionError(
        absl::StrCat("job ", Number(each.id),
                     " is pinned, so nothing was removed; `muster change ",
                     Number(each.id), " --no-pin` allows it"));
  };
  RETURN_IF_ERROR(check(job));
  if (job.array) return ForEachElement(store, job, check);
  if (!job.element) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Job array,
                   RequireJob(store, Number(job.element->array)));
  return check(array);
}

}  // namespace

absl::StatusOr<v1::RemoveJobsResponse> RemoveJobs(
    const JobStorage& storage, Collector& collector, const Caller& caller,
    const v1::RemoveJobsRequest& request) {
  if (request.ids().empty() || request.ids_size() > kMostRemovedAtOnce)
    return absl::InvalidArgumentError(
        absl::StrCat("ids: name from 1 to ", kMostRemovedAtOnce, " jobs"));
  std::vector<Property> marks;
  for (const int64_t id : request.ids()) {
    ASSIGN_OR_RETURN(const Job job, RequireJob(storage.store, id));
    RETURN_IF_ERROR(CheckMayChange(storage.store, caller, id));
    if (!job.end_time)
      return absl::FailedPreconditionError(
          absl::StrCat("job ", id,
                       " has not ended, so nothing was removed; wait for it, "
                       "or `muster cancel ",
                       id, "`"));
    RETURN_IF_ERROR(CheckNotPinned(storage.store, job));
    marks.push_back({job.id, kRemovedProperty, caller.name});
  }
  {
    // One that has begun may not have seen a newer job that resumes from these.
    const Collector::Pause pause(collector);
    RETURN_IF_ERROR(storage.catalog.PutProperties(marks));
  }
  for (const Property& mark : marks)
    storage.files.holds().ReleaseAll(Holds::OfJob(mark.job));
  const absl::StatusOr<Collector::Result> result =
      collector.Collect({.recent = true, .spares_abandoned = true});
  // Others' jobs may be named in the cause.
  if (!result.ok())
    return absl::FailedPreconditionError(absl::StrCat(
        "the jobs are removed, but their files are not yet deleted: ",
        caller.is_admin ? result.status().message()
                        : "an admin's `muster gc` says why"));
  v1::RemoveJobsResponse response;
  response.set_freed_bytes(result->freed_bytes);
  return response;
}

absl::StatusOr<v1::ReportStorageResponse> ReportStorage(
    const JobStorage& storage, const Caller& caller) {
  // Each report reads every manifest, so many at once would crowd out all else.
  static absl::NoDestructor<absl::Mutex> one_at_a_time;
  const absl::MutexLock lock(*one_at_a_time);
  ASSIGN_OR_RETURN(const absl::Time horizon, TrustedHorizon(storage.catalog));
  StorageTally tally(storage, horizon);
  ASSIGN_OR_RETURN(const std::vector<Dataset> datasets,
                   storage.catalog.FindVersions(""));
  for (const Dataset& dataset : datasets) {
    if (dataset.state != Dataset::State::kPurged &&
        caller.MayChange(dataset.owner))
      RETURN_IF_ERROR(tally.AddDataset(dataset));
  }
  RETURN_IF_ERROR(ForEachStoredJob(
      storage.store, storage.catalog,
      {.owner = caller.is_admin ? "" : caller.name},
      [&](const StoredJob& job) { return tally.AddJob(job); }));
  v1::ReportStorageResponse report = tally.Finish();
  PackStore& blobs = storage.files.blobs();
  for (const auto& [id, use] : blobs.index().Packs())
    report.set_stored_bytes(report.stored_bytes() + use.size_bytes);
  if (blobs.signer() != nullptr) report.set_bucket_url(blobs.signer()->url());
  return report;
}

}  // namespace muster::scheduler
