#include "agent/supervisor/checkpoint_freezer.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

constexpr size_t kMaxFiles = 100'000;
constexpr int kMaxNotes = 3;

absl::Status Overwritten() {
  return absl::AbortedError(
      "it changed before it was copied; write each checkpoint under a new "
      "name");
}

absl::Time TimeOf(const timespec& time) { return absl::TimeFromTimespec(time); }

bool IsUnchanged(const Path& source, const struct stat& before) {
  struct stat now = {};
  return lstat(source.c_str(), &now) == 0 && now.st_ino == before.st_ino &&
         now.st_size == before.st_size &&
         TimeOf(now.st_mtim) == TimeOf(before.st_mtim);
}

absl::Status CopyContent(const Path& source, const struct stat& info,
                         const Path& target) {
  ASSIGN_OR_RETURN(const UniqueFd from, OpenRegularFile(source));
  ASSIGN_OR_RETURN(const UniqueFd to,
                   Open(target, O_WRONLY | O_CREAT | O_EXCL));
  fchmod(to.get(), (info.st_mode & 0777) | S_IRUSR);
  const absl::Status copied =
      CopyBytes(from.get(), to.get(), info.st_size, target);
  // By its time the agent knows that it need not save the original again.
  const std::array<timespec, 2> times = {info.st_mtim, info.st_mtim};
  futimens(to.get(), times.data());
  return absl::IsAborted(copied) ? Overwritten() : copied;
}

absl::Status Copy(const Path& source, const struct stat& info,
                  const Path& target) {
  if (S_ISDIR(info.st_mode)) return MakeDirectories(target, 0777);
  if (S_ISLNK(info.st_mode)) {
    std::error_code error;
    std::filesystem::copy_symlink(source, target, error);
    return error ? Overwritten() : absl::OkStatus();
  }
  RETURN_IF_ERROR(CopyContent(source, info, target));
  return IsUnchanged(source, info) ? absl::OkStatus() : Overwritten();
}

}  // namespace

bool CheckpointFreezer::Commit(const EventWatcher::Commit& commit,
                               EventWatcher& watcher) {
  Draft draft = {.sequence = ++last_sequence_};
  draft.folder = directory_.Spool() / absl::StrCat("draft-", draft.sequence);
  if (const absl::Status pinned = Pin(commit, watcher, draft); !pinned.ok()) {
    Discard(commit.name, pinned);
    RemoveTree(draft.folder).IgnoreError();
    return false;
  }
  std::optional<Draft> overtaken;
  {
    const std::scoped_lock lock(mutex_);
    overtaken = std::exchange(waiting_, std::move(draft));
  }
  changed_.notify_one();
  if (!copier_.joinable())
    copier_ = std::thread(&CheckpointFreezer::CopyDrafts, this);
  if (overtaken) RemoveTree(overtaken->folder).IgnoreError();
  return true;
}

void CheckpointFreezer::Finish() {
  {
    const std::scoped_lock lock(mutex_);
    finishing_ = true;
  }
  changed_.notify_one();
  if (copier_.joinable()) copier_.join();
}

std::vector<std::string> CheckpointFreezer::TakeNotes() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(notes_, {});
}

absl::Status CheckpointFreezer::Pin(const EventWatcher::Commit& commit,
                                    EventWatcher& watcher, Draft& draft) const {
  const std::string& named = commit.name;
  const Path root = Absolute(seen_.Checkpoints());
  const Path name = Absolute(root / named).lexically_relative(root);
  if (named.empty() || name.empty() || *name.begin() == ".." ||
      !Exists(root / name)) {
    return absl::NotFoundError(
        "MUSTER_CHECKPOINT_DIR holds nothing of that name; write it there "
        "first, and then append the event");
  }
  draft.name = name;
  RETURN_IF_ERROR(MakeDirectories(draft.folder));
  RETURN_IF_ERROR(PinTree(name, draft));

  // A time in the future was not set by a write.
  struct stat events = {};
  stat(directory_.Events().c_str(), &events);
  draft.commit_time = events.st_mtim;
  const bool newer = std::ranges::any_of(
      draft.files, [&, now = absl::Now()](const File& file) {
        const absl::Time written = TimeOf(file.info.st_mtim);
        return written > TimeOf(events.st_mtim) && written <= now;
      });
  return newer || watcher.ChangedSince(commit, name) ? Overwritten()
                                                     : absl::OkStatus();
}

absl::Status CheckpointFreezer::PinTree(const Path& name, Draft& draft) const {
  if (draft.files.size() >= kMaxFiles)
    return absl::OutOfRangeError(absl::StrCat(
        "it has more than ", kMaxFiles, " files; pack them into an archive"));
  File file = {.name = name, .source = directory_.Checkpoints() / name};
  if (const Path pin = draft.folder / absl::StrCat(draft.files.size());
      link(file.source.c_str(), pin.c_str()) == 0)
    file.source = pin;
  if (lstat(file.source.c_str(), &file.info) != 0) return Overwritten();
  const mode_t mode = file.info.st_mode;
  if (S_ISREG(mode) || S_ISLNK(mode) || S_ISDIR(mode))
    draft.files.push_back(file);
  if (!S_ISDIR(mode)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<std::string> children,
                   ListDirectory(file.source));
  for (const std::string& child : children)
    RETURN_IF_ERROR(PinTree(name / child, draft));
  return absl::OkStatus();
}

void CheckpointFreezer::CopyDrafts() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return waiting_ || finishing_; });
    if (!waiting_) return;
    const Draft draft = *std::exchange(waiting_, std::nullopt);
    lock.unlock();
    if (const absl::Status published = Publish(draft); !published.ok())
      Discard(draft.name, published);
    RemoveTree(draft.folder).IgnoreError();
  }
}

absl::Status CheckpointFreezer::Publish(const Draft& draft) const {
  const FrozenCheckpoint copy = {draft.folder / "copy"};
  RETURN_IF_ERROR(
      MakeDirectories((copy.Files() / draft.name).parent_path(), 0777));
  RETURN_IF_ERROR(
      ReplaceFile(copy.NameFile(), draft.name, Durability::kSurvivesProcess));
  const std::array<timespec, 2> times = {draft.commit_time, draft.commit_time};
  utimensat(AT_FDCWD, copy.NameFile().c_str(), times.data(), 0);
  for (const File& file : draft.files)
    RETURN_IF_ERROR(Copy(file.source, file.info, copy.Files() / file.name));

  const Path frozen = directory_.FrozenCheckpoints();
  RETURN_IF_ERROR(MakeDirectories(frozen));
  ASSIGN_OR_RETURN(const std::vector<std::string> older, ListDirectory(frozen));
  if (rename(copy.root.c_str(),
             (frozen / absl::StrCat(draft.sequence)).c_str()) != 0)
    return ErrnoError("move it to", frozen.native());
  // They go with the draft, unless the agent claims them first.
  for (const std::string& name : older)
    rename((frozen / name).c_str(), (draft.folder / ("older-" + name)).c_str());
  return absl::OkStatus();
}

void CheckpointFreezer::Discard(const std::string& name,
                                const absl::Status& cause) {
  const std::scoped_lock lock(mutex_);
  if (++discarded_ > kMaxNotes) return;
  notes_.push_back(absl::StrCat(
      "the checkpoint '", name.substr(0, 200),
      "' was discarded: ", cause.message(),
      discarded_ == kMaxNotes ? " (further ones are not listed)" : ""));
}

}  // namespace muster::agent
