#include "scheduler/retention/collector.h"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <string>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/local_tree.h"
#include "scheduler/auth/own_secrets.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {
namespace {

constexpr absl::Duration kUploadLife = absl::Hours(24);
constexpr absl::Duration kFirstCollectionAfter = absl::Minutes(10);
constexpr absl::Duration kCollectionInterval = absl::Hours(6);
// Files' times come from a clock that lags by up to this much.
constexpr absl::Duration kFileClockLag = absl::Milliseconds(20);

// Elements age with their array, whose results they are.
absl::StatusOr<std::optional<absl::Time>> EndOfWhole(Store& store,
                                                     const Job& job) {
  if (!job.element || !job.end_time) return job.end_time;
  ASSIGN_OR_RETURN(const std::optional<Job> array,
                   store.FindJob(job.element->array));
  return array ? array->end_time : job.end_time;
}

// One in the future comes of a clock that was ahead, and would take every new
// job.
absl::StatusOr<absl::Time> TrustedHorizon(Catalog& catalog) {
  ASSIGN_OR_RETURN(const absl::Time horizon, catalog.ExpiryHorizon());
  if (horizon <= absl::Now()) return horizon;
  RETURN_IF_ERROR(catalog.SetExpiryHorizon(absl::UnixEpoch()));
  return absl::UnixEpoch();
}

// A save's blob that is an output too is counted as that.
int64_t UnsharedBytes(const Path& path) {
  int64_t bytes = IsDirectory(path) ? 0 : SizeOrZero(path);
  WalkTree(path, [&](const LocalFile& file) {
    if (file.links == 1) bytes += file.size_bytes;
    return Walk::kContinue;
  });
  return bytes;
}

// One collection: it marks what is used, and sweeps the rest.
class Collection {
 public:
  Collection(const Collector::Stores& stores, Collector::Request request)
      : stores_(stores), request_(request) {}

  absl::StatusOr<Collector::Result> Run() {
    if (request_.recent) absl::SleepFor(kFileClockLag);
    RETURN_IF_ERROR(stores_.files.BeginCollection([this] { return Begin(); }));
    ASSIGN_OR_RETURN(const std::vector<Dataset> datasets,
                     stores_.catalog.FindVersions(""));
    for (const Dataset& dataset : datasets) {
      if (dataset.state == Dataset::State::kPresent)
        RETURN_IF_ERROR(MarkFolder(dataset.digest));
      if (dataset.state == Dataset::State::kPurged)
        purged_.emplace(dataset.name, dataset.version);
    }
    // Newest first, so a job is seen before those whose files it takes.
    RETURN_IF_ERROR(ForEachJob(stores_.store, {.limit = 1000}, JobId{},
                               [this](const Job& job) { return Visit(job); }));
    SweepBlobs();
    RETURN_IF_ERROR(stores_.store.CheckLease());
    if (!request_.dry_run) RETURN_IF_ERROR(SweepSecrets());
    return result_;
  }

 private:
  absl::Status Begin() {
    start_ = absl::Now();
    recent_since_ = start_ - kFileClockLag;
    ASSIGN_OR_RETURN(old_horizon_, TrustedHorizon(stores_.catalog));
    horizon_ = std::max(old_horizon_, start_ - *request_.older_than);
    return request_.dry_run || horizon_ == old_horizon_
               ? absl::OkStatus()
               : stores_.catalog.SetExpiryHorizon(horizon_);
  }

  absl::Status Visit(const Job& job) {
    std::optional<absl::Time> end = job.end_time;
    if (end && *end < horizon_) {
      ASSIGN_OR_RETURN(end, EndOfWhole(stores_.store, job));
    }
    const bool expired = end && *end < horizon_;
    if (expired) {
      if (*end >= old_horizon_ && !job.array) ++result_.expired_jobs;
      Expire(job);
    } else {
      RETURN_IF_ERROR(MarkWhatItBrings(job));
    }
    if (expired && !sources_.contains(job.id) &&
        !(job.element && sources_.contains(job.element->array)))
      return absl::OkStatus();
    for (const Attempt& attempt : job.attempts) {
      for (const std::string& digest :
           stores_.saves.OutputDigests(job.id, attempt))
        RETURN_IF_ERROR(MarkFolder(digest));
    }
    return absl::OkStatus();
  }

  absl::Status MarkWhatItBrings(const Job& job) {
    const JobSpec& spec = *job.spec;
    Mark(spec.message.provenance().packages_digest());
    Mark(spec.own_secrets);
    for (const auto& [name, input] : spec.message.inputs()) {
      sources_.insert(JobId{input.job()});
      if (!job.end_time ||
          !purged_.contains({input.dataset(), input.version()}))
        RETURN_IF_ERROR(MarkFolder(input.digest()));
    }
    for (const Checkpoint& checkpoint : job.checkpoints)
      resumed_.insert(checkpoint.task.job);
    for (const std::optional<Save>& save : {job.save, job.earlier_save}) {
      if (save) resumed_.insert(save->job);
    }
    if (const Attempt* attempt = job.LiveAttempt()) {
      if (attempt->restored) resumed_.insert(attempt->restored->job);
      if (attempt->resumed_from)
        resumed_.insert(attempt->resumed_from->task.job);
      // Its nodes may be uploading outputs, which no row names yet.
      recent_since_ =
          std::min(recent_since_, attempt->place_time - kFileClockLag);
    }
    return MarkFolder(spec.message.code_digest());
  }

  void Expire(const Job& job) {
    for (const Attempt& attempt : job.attempts) {
      for (const Path& log : stores_.logs.RankLogs(job.id, attempt.number))
        Remove(log);
    }
    if (!resumed_.contains(job.id))
      Remove(stores_.saves.BlobsOf(job.id).root());
  }

  void Remove(const Path& path) {
    const int64_t bytes = UnsharedBytes(path);
    if (!stores_.store.CheckLease().ok()) return;
    if (request_.dry_run || RemoveTree(path).ok()) result_.freed_bytes += bytes;
  }

  // By hash, to save memory: a collision only keeps a blob too many.
  void Mark(std::string_view digest) { used_.insert(absl::HashOf(digest)); }

  absl::Status MarkFolder(const std::string& digest) {
    if (digest.empty() || !folders_.insert(digest).second)
      return absl::OkStatus();
    Mark(digest);
    const absl::StatusOr<v1::Manifest> manifest =
        stores_.files.blobs().ReadManifest(digest);
    if (const std::string aside = stores_.files.blobs().DamagedCopyOf(digest);
        !manifest.ok() && Exists(aside)) {
      return stores_.files.AfterRead(absl::DataLossError(
          absl::StrCat("no blob was deleted, since the list of a folder that "
                       "is in use is damaged; add or submit that folder again, "
                       "or give it up by deleting ",
                       aside)));
    }
    if (absl::IsNotFound(manifest.status())) return absl::OkStatus();
    RETURN_IF_ERROR(
        At("no blob was deleted, since a folder that is in use cannot be read",
           manifest.status()));
    for (const v1::FileEntry& entry : manifest->entries()) Mark(entry.digest());
    return absl::OkStatus();
  }

  // Submissions that began before the collection have ended.
  absl::Status SweepSecrets() const {
    return RemoveOwnSecrets(
        stores_.catalog, [&](const std::string& key, std::string_view /*owner*/,
                             absl::Time store_time) {
          return store_time < start_ &&
                 !used_.contains(absl::HashOf(std::string_view(key)));
        });
  }

  void SweepBlobs() {
    const absl::Time cutoff =
        std::max(start_ - kUploadLife,
                 request_.recent ? recent_since_ : absl::InfinitePast());
    const BlobStore& blobs = stores_.files.blobs();
    blobs.ForEachBlob([&](const std::string& digest) {
      if (used_.contains(absl::HashOf(std::string_view(digest))) ||
          !stores_.store.CheckLease().ok())
        return;
      const int64_t bytes = SizeOrZero(blobs.PathOf(digest));
      (stores_.files.RemoveIfOlder(digest, cutoff, request_.dry_run)
           ? result_.freed_bytes
           : result_.spared_bytes) += bytes;
    });
    WalkTree(blobs.drafts(), [&](const LocalFile& draft) {
      if (absl::FromUnixNanos(draft.modified_ns) < cutoff) Remove(draft.source);
      return Walk::kSkipFolder;
    });
  }

  const Collector::Stores& stores_;
  const Collector::Request request_;
  absl::Time start_;
  absl::Time recent_since_;
  absl::Time old_horizon_;
  absl::Time horizon_;
  std::set<std::pair<std::string, int>> purged_;
  // The jobs whose outputs, and whose saves, others start from.
  std::set<JobId> sources_;
  std::set<JobId> resumed_;
  absl::flat_hash_set<std::string> folders_;
  absl::flat_hash_set<size_t> used_;
  Collector::Result result_;
};

}  // namespace

absl::StatusOr<Collector::Result> Collector::Collect(const Request& request) {
  const absl::MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(const Result result,
                   Collection(stores_, {request.older_than.value_or(retention_),
                                        request.recent, request.dry_run})
                       .Run());
  if (!request.dry_run) RETURN_IF_ERROR(stores_.uploads.Prune());
  return result;
}

void Collector::StartSchedule() {
  std::thread([this] {
    for (absl::Duration pause = kFirstCollectionAfter;;
         pause = kCollectionInterval) {
      absl::SleepFor(pause);
      if (const absl::StatusOr<Result> result = Collect({}); !result.ok()) {
        LOG(WARNING) << "The collection of garbage stopped: "
                     << result.status().message();
      } else if (result->freed_bytes > 0) {
        LOG(INFO) << "Collected " << FormatSize(result->freed_bytes)
                  << " of garbage";
      }
    }
  }).detach();
}

absl::Status CheckNotExpired(Store& store, Catalog& catalog, const Job& job) {
  if (!job.end_time) return absl::OkStatus();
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
