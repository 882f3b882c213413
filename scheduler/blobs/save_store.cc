#include "scheduler/blobs/save_store.h"

#include <unistd.h>

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/files/blob_writer.h"
#include "common/files/manifest.h"

namespace muster::scheduler {
namespace {

// The manifests that the job needs, by the job whose store has them.
std::map<JobId, std::set<std::string>> ManifestsOf(const Job& job) {
  std::map<JobId, std::set<std::string>> manifests;
  const auto add_save = [&](const std::optional<Save>& save) {
    if (save)
      manifests[save->job].insert(save->parts.begin(), save->parts.end());
  };
  const auto add_checkpoint = [&](const Checkpoint& checkpoint) {
    std::set<std::string>& own = manifests[checkpoint.task.job];
    own.insert(checkpoint.digest);
    own.insert(checkpoint.parts.begin(), checkpoint.parts.end());
  };
  add_save(job.save);
  add_save(job.earlier_save);
  std::ranges::for_each(job.checkpoints, add_checkpoint);
  if (const Attempt* attempt = job.LiveAttempt()) {
    for (const Task& task : attempt->tasks)
      manifests[job.id].insert(task.part.digest);
    if (attempt->SlowestPhase() < Phase::kRunning) {
      add_save(attempt->restored);
      if (attempt->resumed_from) add_checkpoint(*attempt->resumed_from);
    }
  }
  manifests[job.id].erase("");
  return manifests;
}

}  // namespace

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

BlobStore SaveStore::BlobsOf(JobId job) const {
  return neighbour_.Sibling(root_ / absl::StrCat(Number(job)));
}

absl::Status SaveStore::Borrow(const Job& job,
                               const std::vector<std::string>& digests) const {
  std::vector<BlobStore> lenders = {neighbour_};
  for (const auto& [id, manifests] : ManifestsOf(job)) {
    if (id != job.id) lenders.push_back(BlobsOf(id));
  }
  const BlobStore blobs = BlobsOf(job.id);
  BlobWriter writer(blobs);
  for (const std::string& digest : digests) {
    if (blobs.Contains(digest)) continue;
    for (const BlobStore& lender : lenders) {
      if (writer.AddLink(digest, lender)) break;
    }
  }
  return writer.Commit();
}

absl::StatusOr<v1::Manifest> SaveStore::ReadUploaded(
    JobId job, const std::string& digest) const {
  if (digest.empty()) return v1::Manifest();
  absl::StatusOr<v1::Manifest> manifest =
      BlobsOf(job).ReadCompleteManifest(digest);
  if (absl::IsNotFound(manifest.status()))
    return absl::UnavailableError(manifest.status().message());
  RETURN_IF_ERROR(Sync(root_));  // The job's folder may be new.
  return manifest;
}

absl::Status SaveStore::Change(
    const Job& before, absl::FunctionRef<absl::StatusOr<Job>()> change) {
  const absl::MutexLock job_lock(LockOf(before.id));
  ASSIGN_OR_RETURN(const Job after, change());
  {
    const absl::MutexLock lock(mutex_);
    candidates_[before.id].manifests.merge(ManifestsOf(before)[before.id]);
  }
  MarkDue(after);
  return absl::OkStatus();
}

void SaveStore::Retire(const Job& job) {
  const absl::MutexLock lock(LockOf(job.id));
  MarkDue(job);
}

void SaveStore::MarkDue(const Job& job) {
  {
    const absl::MutexLock lock(mutex_);
    Candidates& candidates = candidates_[job.id];
    candidates.manifests.merge(ManifestsOf(job)[job.id]);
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
    found->second = {.manifests = ManifestsOf(*taken.due)[id]};
    for (const std::string& needed : found->second.manifests)
      taken.manifests.erase(needed);
    if (taken.due->end_time) candidates_.erase(found);
  }
  // What cannot be removed now goes at the job's end, or when it expires.
  if (taken.due->end_time || !taken.manifests.empty())
    Prune(*taken.due, taken.manifests).IgnoreError();
}

absl::Status SaveStore::Prune(const Job& job,
                              const std::set<std::string>& dropped) const {
  const BlobStore blobs = BlobsOf(job.id);
  absl::flat_hash_set<std::string> needed;
  auto manifests = ManifestsOf(job);
  for (const std::string& digest : manifests[job.id]) {
    ASSIGN_OR_RETURN(const v1::Manifest manifest, blobs.ReadManifest(digest));
    needed.insert(digest);
    for (const v1::FileEntry& entry : manifest.entries())
      needed.insert(entry.digest());
  }
  const auto remove = [&](const std::string& digest) {
    if (!needed.contains(digest)) unlink(blobs.PathOf(digest).c_str());
  };
  if (job.end_time) blobs.ForEachBlob(remove);
  for (const std::string& digest : dropped) {
    std::ranges::for_each(
        DigestsIn(blobs.ReadManifest(digest).value_or(v1::Manifest())), remove);
    remove(digest);
  }
  return absl::OkStatus();
}

Path SaveStore::LateOutputsFile(TaskId task) const {
  return BlobsOf(task.job).root() /
         absl::StrCat("outputs-", task.attempt, ".", task.node_rank);
}

absl::Status SaveStore::RecordLateOutputs(TaskId task,
                                          const std::string& digest) const {
  return ReplaceFile(LateOutputsFile(task), digest,
                     Durability::kSurvivesPowerCut);
}

std::vector<std::string> SaveStore::OutputDigests(
    JobId job, const Attempt& attempt) const {
  std::vector<std::string> digests;
  digests.reserve(attempt.tasks.size());
  for (const Task& task : attempt.tasks) {
    const TaskId id = {job, attempt.number, static_cast<int>(digests.size())};
    digests.push_back(task.status.incomplete
                          ? ReadFile(LateOutputsFile(id), kKiB).value_or("")
                          : task.status.outputs_digest);
  }
  return digests;
}

}  // namespace muster::scheduler
