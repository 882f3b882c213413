#include "scheduler/blobs/save_store.h"

#include <unistd.h>

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/files/manifest.h"
#include "scheduler/blobs/digest_set.h"
#include "scheduler/blobs/holds.h"
#include "scheduler/blobs/pack_store.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {

std::set<std::string> SavesOf(const Job& job) {
  std::set<std::string> manifests;
  const auto add_save = [&](const std::optional<Save>& save) {
    if (save) manifests.insert(save->parts.begin(), save->parts.end());
  };
  const auto add_checkpoint = [&](const Checkpoint& checkpoint) {
    manifests.insert(checkpoint.digest);
    manifests.insert(checkpoint.parts.begin(), checkpoint.parts.end());
  };
  add_save(job.save);
  add_save(job.earlier_save);
  std::ranges::for_each(job.checkpoints, add_checkpoint);
  if (const Attempt* attempt = job.LiveAttempt()) {
    for (const Task& task : attempt->tasks) manifests.insert(task.part.digest);
    if (attempt->SlowestPhase() < Phase::kRunning) {
      add_save(attempt->restored);
      if (attempt->resumed_from) add_checkpoint(*attempt->resumed_from);
    }
  }
  manifests.erase("");
  return manifests;
}

SaveStore::Pin::Pin(SaveStore& store, JobId job) : store_(store), job_(job) {
  const absl::MutexLock lock(store_.mutex_);
  store_.pins_.insert(job_);
}

SaveStore::Pin::~Pin() {
  std::vector<JobId> due;
  {
    const absl::MutexLock lock(store_.mutex_);
    store_.pins_.extract(job_);
    for (const auto& [id, candidates] : store_.candidates_) {
      if (candidates.due) due.push_back(id);
    }
  }
  for (const JobId id : due) {
    const absl::MutexLock lock(store_.LockOf(id));
    store_.PruneIfDue(id);
  }
}

absl::StatusOr<v1::Manifest> SaveStore::ReadUploaded(
    JobId job, const std::string& digest) const {
  if (digest.empty()) return v1::Manifest();
  PackStore& blobs = files_.blobs();
  blobs.Claim(digest, job);
  absl::StatusOr<v1::Manifest> manifest = blobs.ReadManifest(digest);
  if (absl::IsNotFound(manifest.status()) ||
      absl::IsDataLoss(manifest.status()))
    return absl::UnavailableError(manifest.status().message());
  RETURN_IF_ERROR(manifest.status());
  for (const v1::FileEntry& entry : manifest->entries()) {
    if (entry.kind() == v1::FILE_KIND_REGULAR &&
        !blobs.Claim(entry.digest(), job))
      return absl::UnavailableError(MissingBlobError(entry).message());
  }
  files_.ReleaseFolder(Holds::OfJob(job), digest, *manifest);
  return manifest;
}

absl::Status SaveStore::Change(
    const Job& before, absl::FunctionRef<absl::StatusOr<Job>()> change) {
  const absl::MutexLock job_lock(LockOf(before.id));
  {
    const absl::MutexLock lock(mutex_);
    candidates_[before.id].manifests.merge(SavesOf(before));
    // A change that fails may have committed a save that it does not know.
    candidates_[before.id].due.reset();
  }
  ASSIGN_OR_RETURN(const Job after, change());
  MarkDue(after);
  return absl::OkStatus();
}

void SaveStore::Retire(const Job& job) {
  const absl::MutexLock lock(LockOf(job.id));
  files_.holds().ReleaseAll(Holds::OfJob(job.id));
  MarkDue(job);
}

std::set<std::string> SaveStore::Superseded() {
  std::set<std::string> manifests;
  const absl::MutexLock lock(mutex_);
  for (const auto& [job, candidates] : candidates_)
    manifests.insert(candidates.manifests.begin(), candidates.manifests.end());
  return manifests;
}

void SaveStore::MarkDue(const Job& job) {
  {
    const absl::MutexLock lock(mutex_);
    Candidates& candidates = candidates_[job.id];
    candidates.manifests.merge(SavesOf(job));
    candidates.due = job;
  }
  PruneIfDue(job.id);
}

void SaveStore::PruneIfDue(JobId id) {
  Candidates taken;
  {
    const absl::MutexLock lock(mutex_);
    const auto found = candidates_.find(id);
    if (found == candidates_.end() || !found->second.due ||
        pins_.contains(kEveryJob) || pins_.contains(id))
      return;
    taken = std::move(found->second);
    found->second = {.manifests = SavesOf(*taken.due)};
    for (const std::string& needed : found->second.manifests)
      taken.manifests.erase(needed);
    if (taken.due->end_time) candidates_.erase(found);
  }
  // What cannot be removed now goes at the next collection.
  if (!taken.manifests.empty())
    Prune(*taken.due, taken.manifests).IgnoreError();
}

absl::Status SaveStore::Prune(const Job& job,
                              const std::set<std::string>& dropped) const {
  PackStore& blobs = files_.blobs();
  const auto for_each_blob =
      [&](const std::string& digest,
          absl::FunctionRef<void(const std::string&)> visit) {
        ASSIGN_OR_RETURN(const v1::Manifest manifest,
                         blobs.ReadManifest(digest));
        blobs.ForEachPart(digest, visit);
        for (const v1::FileEntry& entry : manifest.entries())
          blobs.ForEachPart(entry.digest(), visit);
        return absl::OkStatus();
      };
  DigestSet needed = files_.holds().BlobsOf(Holds::OfJob(job.id));
  for (const std::string& digest : SavesOf(job))
    RETURN_IF_ERROR(for_each_blob(
        digest, [&](const std::string& blob) { needed.Add(blob); }));
  std::vector<std::string> garbage;
  for (const std::string& digest : dropped) {
    for_each_blob(digest, [&](const std::string& blob) {
      if (!needed.Has(blob)) garbage.push_back(blob);
    }).IgnoreError();
  }
  blobs.TidySoon(blobs.index().DropOwn(job.id, garbage));
  return absl::OkStatus();
}

std::string SaveStore::OutputsProperty(TaskId task) {
  return absl::StrCat(kOutputsPrefix, task.attempt, ".", task.node_rank);
}

absl::Status SaveStore::RecordOutputs(TaskId task,
                                      const std::string& digest) const {
  return catalog_.PutProperty({task.job, OutputsProperty(task), digest});
}

absl::StatusOr<std::vector<std::string>> SaveStore::OutputDigests(
    JobId job, const Attempt& attempt) const {
  std::vector<std::string> digests;
  digests.reserve(attempt.tasks.size());
  for (const Task& task : attempt.tasks) {
    const TaskId id = {job, attempt.number, static_cast<int>(digests.size())};
    std::optional<std::string> digest = task.status.outputs_digest;
    if (task.status.incomplete) {
      ASSIGN_OR_RETURN(digest, catalog_.FindProperty(job, OutputsProperty(id)));
    }
    digests.push_back(digest.value_or(""));
  }
  return digests;
}

}  // namespace muster::scheduler
