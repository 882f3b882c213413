#include "scheduler/agents/save_calls.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/base/status.h"
#include "common/files/blob_reader.h"
#include "common/files/entries.h"
#include "common/files/manifest.h"
#include "scheduler/agents/messages.h"
#include "scheduler/api/folders.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/blobs/outputs.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {
namespace {

// Gives the save's checkpoint manifests of its own, so that it outlives the
// save without keeping the rest of it.
absl::StatusOr<Checkpoint> ExtractCheckpoint(JobFiles& files,
                                             const Save& save) {
  const auto store =
      [&](const Entries& entries) -> absl::StatusOr<std::string> {
    return entries.empty() ? ""
                           : files.AddFolder(ToManifest(entries), save.job);
  };
  std::vector<NodeFiles> nodes;
  for (const std::string& part : save.parts) {
    ASSIGN_OR_RETURN(const Entries saved, ReadEntries(files.blobs(), part));
    nodes.push_back({.entries = CheckpointIn(saved, save.checkpoint)});
  }
  const Entries whole = MergeNodes(nodes);
  Checkpoint checkpoint = {.name = save.checkpoint,
                           .size_bytes = BytesIn(ToManifest(whole))};
  ASSIGN_OR_RETURN(checkpoint.digest, store(whole));
  if (std::ranges::any_of(
          nodes.begin() + 1, nodes.end(),
          [](const NodeFiles& node) { return !node.entries.empty(); })) {
    for (const NodeFiles& node : nodes) {
      ASSIGN_OR_RETURN(checkpoint.parts.emplace_back(), store(node.entries));
    }
  }
  return checkpoint;
}

// Whether a node that had a shard in the last checkpoint has none in this yet.
absl::StatusOr<bool> LacksShard(const BlobReader& blobs, const Job& job,
                                const Checkpoint& checkpoint) {
  if (job.checkpoints.empty()) return false;
  const Checkpoint& last = job.checkpoints.back();
  if (last.parts.size() != job.save->parts.size()) return false;
  for (size_t rank = 1; rank < last.parts.size(); ++rank) {
    if (!checkpoint.parts.empty() && !checkpoint.parts[rank].empty()) continue;
    ASSIGN_OR_RETURN(const Entries first,
                     ReadEntries(blobs, last.parts.front()));
    ASSIGN_OR_RETURN(const Entries own, ReadEntries(blobs, last.parts[rank]));
    if (std::ranges::any_of(own, [&](const auto& entry) {
          return !first.contains(entry.first);
        }))
      return true;
  }
  return false;
}

bool IsLast(const Job& job, const Checkpoint& checkpoint) {
  return !job.checkpoints.empty() &&
         job.checkpoints.back().name == checkpoint.name &&
         job.checkpoints.back().digest == checkpoint.digest &&
         job.checkpoints.back().parts == checkpoint.parts;
}

}  // namespace

absl::Status OfferPart(const JobStorage& storage, Engine& engine,
                       const Job& job, const wire::OfferPartRequest& request) {
  const TaskId task = FromWire(request.task());
  Job changed;
  const auto apply = [&](absl::FunctionRef<absl::Status(Cluster&)> event) {
    return engine.Call([&](Cluster& cluster) {
      RETURN_IF_ERROR(event(cluster));
      changed = cluster.state().jobs.at(job.id);
      return absl::OkStatus();
    });
  };
  const JobFiles::CollectionGuard collection_guard(storage.files);
  return storage.saves.Change(job, [&]() -> absl::StatusOr<Job> {
    ASSIGN_OR_RETURN(const v1::Manifest manifest,
                     storage.saves.ReadUploaded(job.id, request.digest()));
    RETURN_IF_ERROR(apply([&](Cluster& cluster) {
      return cluster.attempts().OfferPart(
          task, {.sequence = request.sequence(),
                 .digest = request.digest(),
                 .size_bytes = BytesIn(manifest),
                 .version = request.version(),
                 .progress_version = request.progress_version(),
                 .checkpoint = request.checkpoint(),
                 .rests_in_round = request.rests_in_round(),
                 .is_certain = request.is_certain()});
    }));
    const std::optional<Save> save = changed.save;
    if (!save || save->job != job.id || save->checkpoint.empty())
      return changed;
    ASSIGN_OR_RETURN(Checkpoint checkpoint,
                     ExtractCheckpoint(storage.files, *save));
    checkpoint.task = task;
    if (!checkpoint.digest.empty() && !IsLast(changed, checkpoint) &&
        !LacksShard(storage.files.blobs(), changed, checkpoint).value_or(false))
      RETURN_IF_ERROR(apply([&](Cluster& cluster) {
        return cluster.attempts().CommitCheckpoint(checkpoint);
      }));
    return changed;
  });
}

absl::StatusOr<std::string> StoreOutputs(
    const JobStorage& storage, const Job& job,
    const wire::StoreOutputsRequest& request) {
  const TaskId task = FromWire(request.task());
  const SaveStore::Pin pin(storage.saves, job.id);
  const JobFiles::CollectionGuard collection_guard(storage.files);
  ASSIGN_OR_RETURN(const v1::Manifest left,
                   storage.saves.ReadUploaded(job.id, request.digest()));
  const Entries outputs = OutputsIn(ToEntries(left), job);
  if (outputs.empty()) return "";
  ASSIGN_OR_RETURN(const std::string digest,
                   PublishFolder(storage, outputs, job.owner));
  RETURN_IF_ERROR(storage.saves.RecordOutputs(task, digest));
  if (!job.HasLiveTask(task)) {
    ASSIGN_OR_RETURN(const Job latest,
                     RequireJob(storage.store, Number(job.id)));
    if (latest.end_time) storage.saves.Retire(latest);
  }
  return digest;
}

}  // namespace muster::scheduler
