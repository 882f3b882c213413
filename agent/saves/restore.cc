#include "agent/saves/restore.h"

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "agent/cache/blob_store.h"
#include "agent/saves/save_record.h"
#include "agent/tasks/workspace.h"
#include "agent/transfer/offers.h"
#include "agent/transfer/place_files.h"
#include "common/base/account.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/files/manifest.h"

namespace muster::agent {
namespace {

class Restorer {
 public:
  Restorer(const NodeContext& node, const wire::Assignment& assignment,
           const TaskDirectory& directory, const Interrupted& interrupted,
           BlobStore blobs)
      : node_(node),
        assignment_(assignment),
        directory_(directory),
        interrupted_(interrupted),
        blobs_(std::move(blobs)) {}

  absl::StatusOr<Share> Run() {
    const wire::Save& save = assignment_.restore();
    ASSIGN_OR_RETURN(Share share,
                     ReadShare({save.parts().begin(), save.parts().end()}, ""));
    // The job may have deleted or overwritten it since.
    if (assignment_.has_resume_from() &&
        assignment_.resume_from().name() != save.checkpoint())
      RETURN_IF_ERROR(AddCheckpoint(assignment_.resume_from(), share));
    Entries all = share.borrowed;
    all.insert(share.own.begin(), share.own.end());
    RETURN_IF_ERROR(FetchBlobs(all));
    RETURN_IF_ERROR(PlaceFiles(blobs_, all, directory_.root()));
    RETURN_IF_ERROR(RemoveTree(blobs_.root()));
    return share;
  }

 private:
  absl::StatusOr<Share> ReadShare(const std::vector<std::string>& digests,
                                  const std::string& prefix) {
    const int64_t staged_ns =
        absl::ToUnixNanos(absl::TimeFromTimespec(StagedTime(assignment_)));
    std::vector<Entries> parts;
    for (const std::string& digest : digests) {
      Entries& part = parts.emplace_back();
      if (digest.empty()) continue;
      ASSIGN_OR_RETURN(parts_[digest], node_.fetcher->FetchManifest(
                                           digest, blobs_, interrupted_));
      for (api::FileEntry entry : parts_[digest].entries()) {
        entry.set_path(prefix + entry.path());
        if (!IsJobs(entry.path())) continue;
        if (entry.modified_ns() == 0) entry.set_modified_ns(staged_ns);
        part.emplace(entry.path(), entry);
      }
    }
    return ShareOf(parts, assignment_.id().node_rank(),
                   assignment_.num_nodes());
  }

  // A rerun may have an input where the job had files.
  bool IsJobs(const std::string& path) const {
    const Path parts = path;
    if (std::ranges::distance(parts) < 2) return false;
    return *parts.begin() == kSavedCheckpoints ||
           (*parts.begin() == kSavedWork &&
            !assignment_.spec().inputs().contains(
                std::next(parts.begin())->native()));
  }

  absl::Status AddCheckpoint(const wire::Checkpoint& checkpoint, Share& share) {
    std::vector<std::string> digests(checkpoint.parts().begin(),
                                     checkpoint.parts().end());
    if (digests.empty()) digests = {checkpoint.digest()};
    const std::string prefix = absl::StrCat(kSavedCheckpoints, "/");
    ASSIGN_OR_RETURN(const Share added, ReadShare(digests, prefix));
    const std::string path = checkpoint.name() == "."
                                 ? kSavedCheckpoints
                                 : prefix + checkpoint.name();
    EraseWithin(share.own, path);
    EraseWithin(share.borrowed, path);
    for (const auto& [name, entry] : added.own) Overwrite(share.own, entry);
    for (const auto& [name, entry] : added.borrowed)
      Overwrite(share.borrowed, entry);
    return absl::OkStatus();
  }

  absl::Status FetchBlobs(const Entries& entries) const {
    absl::flat_hash_set<std::string> missing;
    for (std::string& digest : DigestsIn(ToManifest(entries))) {
      // What an earlier attempt left here is checked by reading it.
      if (!blobs_
               .Read(digest,
                     [](const std::string&, bool) { return absl::OkStatus(); })
               .ok())
        missing.insert(std::move(digest));
    }
    std::vector<std::shared_ptr<Offer>> offers;
    for (const auto& [folder, manifest] : parts_) {
      std::vector<std::string> digests = DigestsIn(manifest);
      std::erase_if(digests, [&](const std::string& digest) {
        return missing.erase(digest) == 0;
      });
      ASSIGN_OR_RETURN(
          offers.emplace_back(),
          node_.fetcher->Fetch({assignment_.id().job(), folder, manifest,
                                std::move(digests), blobs_, directory_.owner()},
                               interrupted_));
    }
    // The gang cannot start before its other nodes have them too.
    for (const std::shared_ptr<Offer>& offer : offers) {
      if (offer != nullptr) offer->AwaitQuiet(interrupted_);
    }
    return absl::OkStatus();
  }

  const NodeContext& node_;
  const wire::Assignment& assignment_;
  const TaskDirectory& directory_;
  const Interrupted& interrupted_;
  const BlobStore blobs_;
  std::map<std::string, api::Manifest> parts_;  // By digest.
};

}  // namespace

Share ShareOf(const std::vector<Entries>& parts, int node_rank, int num_nodes) {
  const bool is_regrouped = std::ssize(parts) != num_nodes;
  Entries all;
  Share share;
  for (const bool inherited : {false, true}) {
    for (const bool is_own : {true, false}) {
      for (int rank = 0; rank < std::ssize(parts); ++rank) {
        if ((rank % num_nodes == node_rank) != is_own) continue;
        for (auto [path, entry] : parts[rank]) {
          if (entry.inherited() != inherited || !Agrees(all, entry) ||
              !all.emplace(path, entry).second)
            continue;
          entry.set_inherited(inherited || (is_regrouped && num_nodes > 1));
          (is_own ? share.own : share.borrowed).emplace(path, std::move(entry));
        }
      }
    }
  }
  return share;
}

absl::Status RestoreFiles(const NodeContext& node,
                          const wire::Assignment& assignment,
                          const TaskDirectory& directory,
                          const Interrupted& interrupted) {
  if (!assignment.has_restore() && !assignment.has_resume_from())
    return absl::OkStatus();
  node.retained_files->Take(assignment.folder_id(), directory);
  const absl::StatusOr<Share> share = [&]() -> absl::StatusOr<Share> {
    const ActingAs owner(directory.owner());
    ASSIGN_OR_RETURN(
        BlobStore blobs,
        BlobStore::Open(directory.SavedBlobs(), Durability::kSurvivesProcess));
    return Restorer(node, assignment, directory, interrupted, std::move(blobs))
        .Run();
  }();
  RETURN_IF_ERROR(At("restoring its saved files", share.status()));
  wire::SaveRecord record;
  *record.mutable_part() = ToManifest(share->own);
  *record.mutable_borrowed() = ToManifest(share->borrowed);
  return WriteSaveRecord(directory, record);
}

}  // namespace muster::agent
