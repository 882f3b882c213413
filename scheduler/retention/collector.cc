#include "scheduler/retention/collector.h"

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/log/log.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "scheduler/auth/own_secrets.h"
#include "scheduler/blobs/blob_index.h"
#include "scheduler/blobs/digest_set.h"
#include "scheduler/blobs/holds.h"
#include "scheduler/blobs/pack_store.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/retention/log_archive.h"
#include "scheduler/retention/stored_job.h"

namespace muster::scheduler {
namespace {

constexpr absl::Duration kUploadLife = absl::Hours(24);
// An upload that has been silent for longer is no longer under way.
constexpr absl::Duration kLongestUploadPause = absl::Minutes(10);
// Then a file that names no versions is resolved anew.
constexpr absl::Duration kEnvironmentLife = absl::Hours(7 * 24);
constexpr absl::Duration kFirstCollectionAfter = absl::Minutes(10);
constexpr absl::Duration kCollectionInterval = absl::Hours(6);
constexpr absl::Duration kShortestCollectionInterval = absl::Minutes(1);

// One collection: it marks what is used, and sweeps the rest.
class Collection {
 public:
  Collection(const Collector::Stores& stores, Collector::Request request)
      : stores_(stores), blobs_(stores.files.blobs()), request_(request) {}

  absl::StatusOr<Collector::Result> Run() {
    RETURN_IF_ERROR(stores_.files.BeginCollection([this] { return Begin(); }));
    RETURN_IF_ERROR(MarkDatasets());
    RETURN_IF_ERROR(MarkEnvironments());
    // Newest first, so a job is seen before those whose files it takes.
    RETURN_IF_ERROR(
        ForEachStoredJob(stores_.store, stores_.catalog, {},
                         [this](const StoredJob& job) { return Visit(job); }));
    held_.folders.merge(stores_.saves.Superseded());
    for (const std::string& digest : held_.folders) {
      if (absl::Status marked = Mark(digest, held_.blobs);
          absl::IsUnavailable(marked))
        return marked;
    }
    RETURN_IF_ERROR(stores_.store.CheckLease());
    if (!request_.dry_run)
      RETURN_IF_ERROR(stores_.catalog.PutProperties(dropped_));
    const BlobIndex::Swept swept = blobs_.index().Sweep(
        std::move(used_), std::move(held_.blobs),
        request_.recent ? absl::InfiniteFuture() : start_ - kUploadLife,
        request_.dry_run);
    result_.freed_bytes += swept.freed_bytes;
    result_.spared_bytes = swept.spared_bytes;
    if (request_.dry_run) return result_;
    ASSIGN_OR_RETURN(const int64_t stray_bytes, blobs_.TidyAll());
    result_.freed_bytes += stray_bytes;
    RETURN_IF_ERROR(SweepSecrets());
    return result_;
  }

 private:
  absl::Status Begin() {
    start_ = absl::Now();
    const absl::Duration idle_limit =
        request_.recent && !request_.spares_abandoned ? kLongestUploadPause
                                                      : kUploadLife;
    held_ = stores_.files.holds().All(idle_limit);
    if (!request_.dry_run) stores_.files.holds().ReleaseIdle(idle_limit);
    ASSIGN_OR_RETURN(old_horizon_, TrustedHorizon(stores_.catalog));
    horizon_ = std::max(old_horizon_, start_ - *request_.older_than);
    return request_.dry_run || horizon_ == old_horizon_
               ? absl::OkStatus()
               : stores_.catalog.SetExpiryHorizon(horizon_);
  }

  absl::Status MarkDatasets() {
    ASSIGN_OR_RETURN(const std::vector<Dataset> datasets,
                     stores_.catalog.FindVersions(""));
    for (const Dataset& dataset : datasets) {
      if (dataset.state == Dataset::State::kPresent)
        RETURN_IF_ERROR(MarkUsed(
            dataset.digest,
            absl::StrCat("the data set ", dataset.name, "@", dataset.version)));
      if (dataset.state == Dataset::State::kPurged)
        purged_.emplace(dataset.name, dataset.version);
    }
    return absl::OkStatus();
  }

  absl::Status MarkEnvironments() {
    ASSIGN_OR_RETURN(
        const std::vector<Property> environments,
        stores_.catalog.ListProperties({}, kEnvironmentPrefix, ""));
    for (const Property& environment : environments) {
      const std::pair<std::string, std::string> parts =
          absl::StrSplit(*environment.value, ' ');
      const absl::Time used = absl::FromUnixSeconds(
          ParseInteger(parts.second, 0, INT64_MAX).value_or(0));
      // A node that cannot fetch one builds it.
      if (start_ - used > kEnvironmentLife || !Mark(parts.first, used_).ok())
        dropped_.push_back({{}, environment.name});
    }
    return absl::OkStatus();
  }

  absl::Status Visit(const StoredJob& stored) {
    const Job& job = stored.job;
    std::optional<absl::Time> end = job.end_time;
    if (end && *end < horizon_) {
      ASSIGN_OR_RETURN(end, EndOfWhole(stores_.store, job));
    }
    const bool expired = end && *end < horizon_;
    if (expired && *end >= old_horizon_ && !job.array && !stored.is_removed)
      ++result_.expired_jobs;
    const bool is_gone = expired || stored.is_removed;
    const std::string user = absl::StrCat("job ", Number(job.id));
    if (!is_gone) RETURN_IF_ERROR(MarkWhatItBrings(job, user));
    KeepOrDropLogs(stored, LogKind::kOutput, is_gone);
    KeepOrDropLogs(stored, LogKind::kMetrics, stored.is_removed);
    if (is_gone && !sources_.contains(job.id) &&
        !(job.element && sources_.contains(job.element->array)))
      return absl::OkStatus();
    for (const std::string& digest : stored.Outputs())
      RETURN_IF_ERROR(MarkUsed(digest, user));
    // Its last save stands in for the outputs of a node that was lost.
    for (const std::string& digest : SavesOf(job)) {
      if (!is_gone || job.State() != JobState::kSucceeded)
        RETURN_IF_ERROR(MarkUsed(digest, user));
    }
    return absl::OkStatus();
  }

  absl::Status MarkWhatItBrings(const Job& job, const std::string& user) {
    const JobSpec& spec = *job.spec;
    used_.Add(spec.message.provenance().packages_digest());
    if (!spec.own_secrets.empty()) used_secrets_.insert(spec.own_secrets);
    for (const auto& [name, input] : spec.message.inputs()) {
      sources_.insert(JobId{input.job()});
      if (!job.end_time ||
          !purged_.contains({input.dataset(), input.version()}))
        RETURN_IF_ERROR(MarkUsed(input.digest(), user));
    }
    return MarkUsed(spec.message.code_digest(), user);
  }

  void KeepOrDropLogs(const StoredJob& stored, LogKind kind, bool drops) {
    if (!drops) {
      for (const v1::FileEntry& log : stored.ArchivedLogs(kind))
        used_.Add(log.digest());
      return;
    }
    const Job& job = stored.job;
    for (const Property& property : stored.properties) {
      if (property.name.starts_with(LogArchive::PrefixOf(kind)))
        dropped_.push_back({job.id, property.name});
    }
    // A removed job's output goes with its whole folder.
    if (kind == LogKind::kOutput && stored.is_removed) return;
    for (const Attempt& attempt : job.attempts) {
      for (const Path& log :
           kind == LogKind::kOutput
               ? stores_.logs.RankLogs(job.id, attempt.number)
               : std::vector{stores_.logs.Folder(job.id, attempt.number)})
        Remove(log);
    }
  }

  void Remove(const Path& path) {
    const int64_t bytes = TreeBytes(path);
    if (!stores_.store.CheckLease().ok()) return;
    if (request_.dry_run || RemoveTree(path).ok()) result_.freed_bytes += bytes;
  }

  absl::Status Mark(const std::string& digest, DigestSet& marks) const {
    marks.Add(digest);
    ASSIGN_OR_RETURN(const v1::Manifest manifest, blobs_.ReadManifest(digest));
    for (const v1::FileEntry& entry : manifest.entries())
      marks.Add(entry.digest());
    return absl::OkStatus();
  }

  absl::Status MarkUsed(const std::string& digest, const std::string& user) {
    if (digest.empty() || !folders_.insert(digest).second)
      return absl::OkStatus();
    const absl::Status marked = Mark(digest, used_);
    if (!marked.ok() && blobs_.index().IsLost(digest))
      return stores_.files.AfterRead(absl::DataLossError(absl::StrCat(
          "no blob was deleted, since the list of a folder of ", user,
          " is damaged; add or submit that folder again, or remove ", user)));
    // A save may have been dropped meanwhile.
    if (absl::IsNotFound(marked) || absl::IsDataLoss(marked))
      return absl::OkStatus();
    return At(
        "no blob was deleted, since a folder that is in use cannot be read",
        marked);
  }

  // Submissions that began before the collection have ended.
  absl::Status SweepSecrets() const {
    return RemoveOwnSecrets(
        stores_.catalog, [&](const std::string& key, std::string_view /*owner*/,
                             absl::Time store_time) {
          return store_time < start_ && !used_secrets_.contains(key);
        });
  }

  const Collector::Stores& stores_;
  PackStore& blobs_;
  const Collector::Request request_;
  absl::Time start_;
  absl::Time old_horizon_;
  absl::Time horizon_;
  std::set<std::pair<std::string, int>> purged_;
  std::set<JobId> sources_;  // The jobs whose outputs others start from.
  absl::flat_hash_set<std::string> folders_;
  absl::flat_hash_set<std::string> used_secrets_;
  DigestSet used_;
  Holds::Held held_;
  std::vector<Property> dropped_;
  Collector::Result result_;
};

}  // namespace

absl::StatusOr<Collector::Result> Collector::Collect(Request request) {
  if (!request.older_than) request.older_than = retention_;
  const absl::MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(const Result result, Collection(stores_, request).Run());
  if (!request.dry_run) RETURN_IF_ERROR(stores_.uploads.Prune());
  return result;
}

void Collector::StartSchedule() {
  std::thread([this] {
    for (absl::Duration pause = kFirstCollectionAfter;;
         pause = kCollectionInterval) {
      schedule_mutex_.LockWhenWithTimeout(absl::Condition(&is_hurried_), pause);
      const bool is_hurried = std::exchange(is_hurried_, false);
      schedule_mutex_.unlock();
      const absl::Time start = SteadyNow();
      if (const absl::StatusOr<Result> result =
              Collect({.recent = is_hurried, .spares_abandoned = true});
          !result.ok()) {
        LOG(WARNING) << "The collection of garbage stopped: "
                     << result.status().message();
      } else if (result->freed_bytes > 0) {
        LOG(INFO) << "Collected " << FormatSize(result->freed_bytes)
                  << " of garbage";
      }
      absl::SleepFor(
          std::max(kShortestCollectionInterval, 10 * (SteadyNow() - start)));
    }
  }).detach();
}

void Collector::Hurry() {
  const absl::MutexLock lock(schedule_mutex_);
  is_hurried_ = true;
}

}  // namespace muster::scheduler
