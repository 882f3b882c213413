#include "scheduler/blobs/checkpoint_store.h"

#include <unistd.h>

#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/files/manifest.h"

namespace muster::scheduler {

CheckpointStore::Pin::Pin(CheckpointStore& store, JobId job)
    : store_(store), job_(job) {
  const absl::MutexLock lock(store_.mutex_);
  store_.pins_.insert(job_);
}

CheckpointStore::Pin::~Pin() {
  std::vector<JobId> due;
  {
    const absl::MutexLock lock(store_.mutex_);
    store_.pins_.extract(job_);
    for (const auto& [id, job] : store_.due_) due.push_back(id);
  }
  for (const JobId id : due) {
    const absl::MutexLock lock(store_.LockOf(id));
    store_.PruneIfDue(id);
  }
}

BlobStore CheckpointStore::BlobsOf(JobId job) const {
  return neighbour_.Sibling(root_ / absl::StrCat(Number(job)));
}

absl::Status CheckpointStore::Commit(
    Checkpoint checkpoint,
    absl::FunctionRef<absl::StatusOr<Job>(const Checkpoint&)> record) {
  const JobId id = checkpoint.task.job;
  const absl::MutexLock lock(LockOf(id));
  const absl::StatusOr<v1::Manifest> manifest =
      BlobsOf(id).ReadCompleteManifest(checkpoint.digest);
  if (absl::IsNotFound(manifest.status()))
    return absl::UnavailableError(manifest.status().message());
  RETURN_IF_ERROR(manifest.status());
  checkpoint.size_bytes = BytesIn(*manifest);
  RETURN_IF_ERROR(Sync(root_));  // The job's folder may be new.
  ASSIGN_OR_RETURN(const Job job, record(checkpoint));
  {
    const absl::MutexLock due_lock(mutex_);
    due_.insert_or_assign(id, job);
  }
  PruneIfDue(id);
  return absl::OkStatus();
}

void CheckpointStore::PruneIfDue(JobId id) {
  mutex_.lock();
  const auto due = pins_.contains(kEveryJob) || pins_.contains(id)
                       ? decltype(due_)::node_type()
                       : due_.extract(id);
  mutex_.unlock();
  // What cannot be removed now goes with the next checkpoint.
  if (!due.empty()) Prune(due.mapped()).IgnoreError();
}

absl::Status CheckpointStore::Prune(const Job& job) const {
  std::vector<Checkpoint> needed = job.checkpoints;
  if (const Attempt* attempt = job.LiveAttempt();
      attempt != nullptr && attempt->resumed_from)
    needed.push_back(*attempt->resumed_from);
  const BlobStore blobs = BlobsOf(job.id);
  std::set<std::string> digests;
  for (const Checkpoint& checkpoint : needed) {
    if (checkpoint.task.job != job.id) continue;
    ASSIGN_OR_RETURN(const v1::Manifest manifest,
                     blobs.ReadManifest(checkpoint.digest));
    digests.insert(checkpoint.digest);
    for (std::string& digest : DigestsIn(manifest))
      digests.insert(std::move(digest));
  }
  blobs.ForEachBlob([&](const std::string& digest) {
    if (!digests.contains(digest)) unlink(blobs.PathOf(digest).c_str());
  });
  return absl::OkStatus();
}

}  // namespace muster::scheduler
