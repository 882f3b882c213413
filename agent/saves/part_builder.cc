#include "agent/saves/part_builder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ranges>
#include <set>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/base/units.h"
#include "common/files/digest.h"
#include "common/files/entries.h"
#include "common/files/local_tree.h"
#include "common/files/manifest.h"

namespace muster::agent {
namespace {

// The sequence numbers in a folder, in rising order.
std::set<int64_t> SequencesIn(const Path& folder) {
  std::set<int64_t> sequences;
  for (const std::string& name : NamesIn(folder)) {
    if (int64_t sequence = 0; absl::SimpleAtoi(name, &sequence))
      sequences.insert(sequence);
  }
  return sequences;
}

void RemoveCheckpointsBefore(const Path& folder, int64_t end) {
  for (const int64_t sequence : SequencesIn(folder)) {
    // An agent that is killed here must not leave half of one to the next.
    if (const FrozenCheckpoint copy = {folder / absl::StrCat(sequence)};
        sequence < end && RemoveTree(copy.NameFile()).ok())
      RemoveTree(copy.root).IgnoreError();
  }
}

absl::Status CheckUnchanged(const LocalFile& file) {
  const absl::StatusOr<LocalFile> now = Inspect(file.source, "");
  return now.ok() && now->inode == file.inode &&
                 now->size_bytes == file.size_bytes &&
                 now->modified_ns == file.modified_ns
             ? absl::OkStatus()
             : absl::AbortedError(absl::StrCat(
                   file.source, " changed while it was being saved"));
}

absl::Status Copy(const LocalFile& file, const Path& target) {
  ASSIGN_OR_RETURN(const UniqueFd from, OpenRegularFile(file.source));
  ASSIGN_OR_RETURN(const UniqueFd to,
                   Open(target, O_WRONLY | O_CREAT | O_EXCL));
  return CopyBytes(from.get(), to.get(), file.size_bytes, target);
}

// So that it works wherever the folder is.
void MakeRelative(muster::v1::FileEntry& link, const Path& root) {
  if (!IsWithin(link.link_target(), root.native())) return;
  const Path target = Path(link.link_target()).lexically_relative(root);
  if (!target.empty() &&
      (*target.begin() == kSavedWork || *target.begin() == kSavedCheckpoints))
    link.set_link_target(
        target.lexically_relative(Path(link.path()).parent_path()).native());
}

bool HasEntriesBelow(const Entries& entries, const std::string& folder) {
  const auto next = entries.lower_bound(folder + "/");
  return next != entries.end() && IsWithin(next->first, folder);
}

}  // namespace

PartBuilder::PartBuilder(const TaskDirectory& directory, Path seen_as,
                         Entries stored, std::string checkpoint,
                         SecretFinder secrets)
    : directory_(directory),
      seen_as_(std::move(seen_as)),
      secrets_(std::move(secrets)),
      stored_{std::move(stored), std::move(checkpoint)},
      current_(stored_) {
  RemoveTree(directory_.Pins()).IgnoreError();
}

absl::StatusOr<bool> PartBuilder::TakeCheckpoint() {
  const Path claimed = directory_.ClaimedCheckpoints();
  for (const std::string& name : NamesIn(directory_.FrozenCheckpoints()))
    rename((directory_.FrozenCheckpoints() / name).c_str(),
           (claimed / name).c_str());
  const std::set<int64_t> sequences = SequencesIn(claimed);
  if (sequences.empty() || *sequences.rbegin() <= checkpoint_sequence_)
    return false;
  checkpoint_sequence_ = *sequences.rbegin();
  const FrozenCheckpoint copy = {claimed / absl::StrCat(checkpoint_sequence_)};
  if (!Exists(copy.NameFile())) return false;
  ASSIGN_OR_RETURN(const LocalFile name_file, Inspect(copy.NameFile(), ""));
  ASSIGN_OR_RETURN(const std::string name,
                   ReadFile(copy.NameFile(), 64 * kKiB));
  std::vector<LocalFile> files;
  const std::vector<absl::Status> errors =
      WalkTree(copy.Files(), [&](LocalFile file) {
        file.path.insert(0, absl::StrCat(kSavedCheckpoints, "/"));
        files.push_back(std::move(file));
        return Walk::kContinue;
      });
  if (!errors.empty()) return errors.front();

  // One that was overtaken before it was sent is an ordinary file again.
  if (has_new_checkpoint_)
    std::erase_if(current_.entries, [&](const auto& entry) {
      const auto source = unsent_.find(entry.second.digest());
      return source != unsent_.end() &&
             IsWithin(source->second.path, claimed.native());
    });
  std::erase_if(unsent_, [&](const auto& source) {
    return IsWithin(source.second.path, claimed.native());
  });
  RemoveCheckpointsBefore(claimed, checkpoint_sequence_);
  current_.checkpoint = name;
  std::erase_if(current_.entries,
                [&](const auto& entry) { return IsInCheckpoint(entry.first); });
  const absl::Status added = Add(std::move(files));
  if (!added.ok()) RollBack();
  RETURN_IF_ERROR(added);
  has_new_checkpoint_ = true;
  commit_time_ = absl::FromUnixNanos(name_file.modified_ns);
  return true;
}

absl::StatusOr<std::vector<RestDetector::Admitted>> PartBuilder::Take(
    std::span<const RestDetector::Admitted> files, bool job_runs) {
  std::vector<RestDetector::Admitted> taken;
  std::vector<LocalFile> pinned;
  std::vector<LocalFile> linked;
  const int64_t recent_ns = absl::ToUnixNanos(absl::Now() - kFileClockLag);
  DropUnusedPins();
  for (const RestDetector::Admitted& each : files) {
    LocalFile file = *each.file;
    if (has_new_checkpoint_ && IsInCheckpoint(file.path)) continue;
    if (job_runs && file.IsRegular()) {
      const auto inode = inodes_.find(file.path);
      const bool in_place = inode == inodes_.end()
                                ? current_.entries.contains(file.path)
                                : inode->second == file.inode;
      const bool is_background = each.weight == Weight::kBackground;
      const bool copies =
          (in_place || each.is_log) &&
          MeasureDisk(directory_.Spool()).free_bytes > 2 * file.size_bytes;
      if (each.is_log && !copies) continue;
      absl::Status status = Pin(file, copies);
      if (status.ok() && copies && !each.is_log)
        status = CheckUnchanged(*each.file);
      if (!status.ok() && is_background) continue;
      RETURN_IF_ERROR(status);
      if (!copies) linked.push_back(file);
      // Another write could have the same time, so it must be looked at again.
      if (file.modified_ns > recent_ns && file.changed_ns > recent_ns)
        --file.modified_ns;
    }
    taken.push_back(each);
    if (file.mode != 0) pinned.push_back(std::move(file));
  }
  if (taken.empty()) return taken;

  Contents before = current_;
  for (const RestDetector::Admitted& each : taken) {
    if (each.file->mode == 0) current_.entries.erase(each.file->path);
  }
  absl::Status status = Add(std::move(pinned));
  for (const LocalFile& file : linked) status.Update(CheckUnchanged(file));
  if (!status.ok()) {
    current_ = std::move(before);
    // Such a file is copied next time.
    for (const LocalFile& file : linked) {
      if (!CheckUnchanged(file).ok()) inodes_[file.path] = file.inode;
    }
    return status;
  }
  for (const RestDetector::Admitted& each : taken) {
    const std::string& path = each.file->path;
    const auto old = before.entries.find(path);
    const auto now = current_.entries.find(path);
    if (now == current_.entries.end()) {
      inodes_.erase(path);
    } else {
      inodes_[path] = each.file->inode;
    }
    if (old == before.entries.end()) continue;
    if (IsInCheckpoint(path) &&
        (now == current_.entries.end() || !Agrees(before.entries, now->second)))
      current_.checkpoint.clear();
  }
  return taken;
}

void PartBuilder::SetFolders(std::span<const LocalFile> folders,
                             bool with_empty_numbered) {
  Entries& entries = current_.entries;
  std::vector<std::string> old;
  for (const auto& [path, entry] : entries) {
    if (entry.kind() == muster::v1::FILE_KIND_DIRECTORY &&
        !IsInCheckpoint(path))
      old.push_back(path);
  }
  for (const std::string& path : old) entries.erase(path);
  for (const LocalFile& folder : folders) {
    muster::v1::FileEntry entry;
    entry.set_path(folder.path);
    entry.set_kind(muster::v1::FILE_KIND_DIRECTORY);
    entry.set_mode(folder.mode & 0777);
    entry.set_modified_ns(folder.modified_ns);
    if (Agrees(entries, entry) && !IsIncompleteMarker(folder.path) &&
        (HasEntriesBelow(entries, folder.path) || with_empty_numbered ||
         !UnitOf(folder.path + "/").is_numbered))
      entries.try_emplace(folder.path, std::move(entry));
  }
}

absl::StatusOr<LocalTree> PartBuilder::Tree() {
  LocalTree tree;
  if (current_.entries.empty()) return tree;
  if (current_.entries.size() > kMaxManifestEntries)
    return absl::OutOfRangeError(
        absl::StrCat("it has more than ", kMaxManifestEntries,
                     " files on this node; pack small files into archives, or "
                     "write them to TMPDIR"));
  tree.manifest = ToManifest(current_.entries).SerializeAsString();
  tree.digest = DigestOf(tree.manifest);
  absl::flat_hash_set<std::string_view> seen;
  for (const auto& [path, entry] : current_.entries) {
    if (entry.kind() != muster::v1::FILE_KIND_REGULAR ||
        !seen.insert(entry.digest()).second)
      continue;
    const auto unsent = unsent_.find(entry.digest());
    if (unsent == unsent_.end()) {
      tree.sources.push_back(
          {entry.digest(), directory_.root() / path, entry.size_bytes()});
    } else {
      tree.sources.push_back(unsent->second);
    }
  }
  return tree;
}

void PartBuilder::MarkStored() {
  stored_ = current_;
  unsent_.clear();
  DropUnusedPins();
  if (std::exchange(has_new_checkpoint_, false))
    RemoveCheckpointsBefore(directory_.ClaimedCheckpoints(),
                            checkpoint_sequence_ + 1);
}

void PartBuilder::RollBack() {
  current_ = stored_;
  unsent_.clear();
  DropUnusedPins();
  if (std::exchange(has_new_checkpoint_, false)) --checkpoint_sequence_;
}

absl::Status PartBuilder::Pin(LocalFile& file, bool must_copy) {
  if (pins_made_ == 0) RETURN_IF_ERROR(MakeDirectories(directory_.Pins()));
  const std::string pin = directory_.Pins() / absl::StrCat(++pins_made_);
  pins_.push_back(pin);
  if (must_copy) {
    RETURN_IF_ERROR(Copy(file, pin));
  } else if (link(file.source.c_str(), pin.c_str()) != 0) {
    return absl::OkStatus();  // It is then read where it is.
  }
  file.source = pin;
  return absl::OkStatus();
}

absl::Status PartBuilder::Add(std::vector<LocalFile> files) {
  std::map<std::string, int64_t> times;
  for (const LocalFile& file : files) times[file.path] = file.modified_ns;
  ASSIGN_OR_RETURN(LocalTree tree, HashTree(std::move(files)));
  // After the hashing, so that all which the digest covers is looked at.
  std::set<std::string> with_secrets;
  for (const LocalTree::Source& source : tree.sources) {
    if (secrets_.MayBeInFile(source.path)) with_secrets.insert(source.digest);
  }
  muster::v1::Manifest manifest;
  manifest.ParseFromString(tree.manifest);
  for (muster::v1::FileEntry& entry : *manifest.mutable_entries()) {
    entry.set_modified_ns(times.at(entry.path()));
    entry.set_holds_secret(with_secrets.contains(entry.digest()));
    if (entry.kind() == muster::v1::FILE_KIND_LINK)
      MakeRelative(entry, seen_as_);
    Overwrite(current_.entries, std::move(entry));
  }
  for (LocalTree::Source& source : tree.sources) {
    const std::string digest = source.digest;
    unsent_.insert_or_assign(digest, std::move(source));
  }
  return absl::OkStatus();
}

bool PartBuilder::IsInCheckpoint(std::string_view path) const {
  const std::string& name = current_.checkpoint;
  return !name.empty() &&
         IsWithin(path, name == "."
                            ? kSavedCheckpoints
                            : absl::StrCat(kSavedCheckpoints, "/", name));
}

void PartBuilder::DropUnusedPins() {
  absl::flat_hash_set<std::string_view> used;
  if (!unsent_.empty()) {
    absl::flat_hash_set<std::string_view> digests;
    for (const auto& [path, entry] : current_.entries)
      digests.insert(entry.digest());
    std::erase_if(unsent_, [&](const auto& source) {
      return !digests.contains(source.first);
    });
    for (const auto& [digest, source] : unsent_) used.insert(source.path);
  }
  std::erase_if(pins_, [&](const std::string& pin) {
    if (!used.contains(pin)) unlink(pin.c_str());
    return !used.contains(pin);
  });
}

}  // namespace muster::agent
