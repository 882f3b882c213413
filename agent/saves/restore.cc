#include "agent/saves/restore.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <map>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "agent/saves/save_record.h"
#include "agent/tasks/workspace.h"
#include "common/base/status.h"
#include "common/files/manifest.h"
#include "common/files/tree_writer.h"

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
    ASSIGN_OR_RETURN(
        Share share,
        ReadShare(save.job(), {save.parts().begin(), save.parts().end()}, ""));
    // The job may have deleted or overwritten it since.
    if (assignment_.has_resume_from() &&
        assignment_.resume_from().name() != save.checkpoint())
      RETURN_IF_ERROR(AddCheckpoint(assignment_.resume_from(), share));
    Entries all = share.borrowed;
    all.insert(share.own.begin(), share.own.end());
    RETURN_IF_ERROR(FetchBlobs(all));
    RETURN_IF_ERROR(Write(all));
    RETURN_IF_ERROR(RemoveTree(blobs_.root()));
    return share;
  }

 private:
  absl::StatusOr<Share> ReadShare(int64_t job,
                                  const std::vector<std::string>& digests,
                                  const std::string& prefix) {
    const int64_t staged_ns =
        absl::ToUnixNanos(absl::TimeFromTimespec(StagedTime(assignment_)));
    std::vector<Entries> parts;
    for (const std::string& digest : digests) {
      Entries& part = parts.emplace_back();
      if (digest.empty()) continue;
      RETURN_IF_ERROR(
          node_.transfer_client->Fetch({digest}, job, blobs_, interrupted_));
      ASSIGN_OR_RETURN(api::Manifest manifest, blobs_.ReadManifest(digest));
      for (api::FileEntry& entry : *manifest.mutable_entries()) {
        entry.set_path(prefix + entry.path());
        if (!IsJobs(entry.path())) continue;
        if (entry.modified_ns() == 0) entry.set_modified_ns(staged_ns);
        store_of_blob_[entry.digest()] = job;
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
    ASSIGN_OR_RETURN(const Share added,
                     ReadShare(checkpoint.job(), digests, prefix));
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

  absl::Status FetchBlobs(const Entries& entries) {
    const api::Manifest manifest = ToManifest(entries);
    std::map<int64_t, std::vector<std::string>> missing;
    for (const std::string& digest : DigestsIn(manifest)) {
      // What an earlier attempt left here is checked by reading it.
      if (!blobs_
               .Read(digest,
                     [](const std::string&, bool) { return absl::OkStatus(); })
               .ok())
        missing[store_of_blob_.at(digest)].push_back(digest);
    }
    for (const auto& [job, digests] : missing)
      RETURN_IF_ERROR(NameLostFile(
          node_.transfer_client->Fetch(digests, job, blobs_, interrupted_),
          manifest));
    return absl::OkStatus();
  }

  absl::Status Write(const Entries& entries) const {
    // Only the two folders below it are the owner's.
    std::map<std::string, TreeWriter> writers;
    for (const char* top : {kSavedWork, kSavedCheckpoints}) {
      ASSIGN_OR_RETURN(TreeWriter writer,
                       TreeWriter::Open(directory_.root() / top));
      writers.emplace(top, std::move(writer));
    }
    std::map<std::string, int> uses;
    for (const auto& [path, entry] : entries) ++uses[entry.digest()];
    for (const auto& [path, entry] : entries) {
      const size_t slash = path.find('/');
      api::FileEntry below = entry;
      below.set_path(path.substr(slash + 1));
      RETURN_IF_ERROR(WriteEntry(writers.at(path.substr(0, slash)), below,
                                 directory_.root() / path,
                                 --uses[entry.digest()] == 0));
    }
    // Scripts find their newest checkpoint by its time.
    for (const auto& [path, entry] : std::views::reverse(entries)) {
      const timespec time =
          absl::ToTimespec(absl::FromUnixNanos(entry.modified_ns()));
      const std::array<timespec, 2> times = {time, time};
      utimensat(AT_FDCWD, (directory_.root() / path).c_str(), times.data(),
                AT_SYMLINK_NOFOLLOW);
    }
    for (auto& [top, writer] : writers) RETURN_IF_ERROR(writer.Finish());
    return absl::OkStatus();
  }

  absl::Status WriteEntry(TreeWriter& writer, const api::FileEntry& entry,
                          const Path& path, bool is_last_use) const {
    // The job may have put a folder in the place of a file of its code, or the
    // reverse.
    if (const absl::StatusOr<LocalFile> staged = Inspect(path, "");
        staged.ok() &&
        staged->IsDirectory() != (entry.kind() == api::FILE_KIND_DIRECTORY))
      RETURN_IF_ERROR(RemoveTree(path));
    if (entry.kind() != api::FILE_KIND_REGULAR)
      return writer.Create(entry).status();
    const std::string blob = blobs_.PathOf(entry.digest());
    if (is_last_use) {
      chmod(blob.c_str(), entry.mode());
      return writer.Move(blob, entry.path());
    }
    ASSIGN_OR_RETURN(const UniqueFd from, OpenRegularFile(blob));
    ASSIGN_OR_RETURN(const UniqueFd to, writer.Create(entry));
    return CopyBytes(from.get(), to.get(), entry.size_bytes(), path);
  }

  const NodeContext& node_;
  const wire::Assignment& assignment_;
  const TaskDirectory& directory_;
  const Interrupted& interrupted_;
  const BlobStore blobs_;
  std::map<std::string, int64_t> store_of_blob_;  // A job, by digest.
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
    ASSIGN_OR_RETURN(BlobStore blobs, BlobStore::Open(directory.SavedBlobs()));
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
