#include "common/files/blob_writer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/process.h"
#include "common/base/status.h"

namespace muster {
namespace {

// Bounds what a power cut makes a stream send again.
constexpr size_t kBatchBlobs = 4096;
constexpr int64_t kBatchBytes = 128 * kMiB;
// Above this many, one flush of the file system beats a flush of each file.
constexpr size_t kMostSingleFlushes = 16;
constexpr std::string_view kResumableSuffix = ".part";

template <typename Paths>
absl::Status Flush(const Paths& paths, const Path& root) {
  if (paths.size() <= kMostSingleFlushes) {
    for (const auto& path : paths) RETURN_IF_ERROR(Sync(path));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const UniqueFd fd, Open(root, O_RDONLY));
  return syncfs(fd.get()) == 0 ? absl::OkStatus()
                               : ErrnoError("flush", root.native());
}

std::string DraftPath(const BlobStore& store, std::string_view digest,
                      std::string_view suffix) {
  return absl::StrCat(store.drafts().native(), "/", digest, suffix);
}

// No descriptor if another writer has the file, or has just committed it.
UniqueFd LockDraft(const std::string& path, int flags) {
  UniqueFd file(open(path.c_str(), flags | O_CLOEXEC, 0600));
  struct stat opened = {};
  struct stat named = {};
  const bool ours = file.valid() && flock(file.get(), LOCK_EX | LOCK_NB) == 0 &&
                    fstat(file.get(), &opened) == 0 &&
                    stat(path.c_str(), &named) == 0 &&
                    opened.st_ino == named.st_ino;
  return ours ? std::move(file) : UniqueFd();
}

absl::Status CannotResume() {
  return absl::UnavailableError(
      "the start of a blob is no longer here; ask again what is missing");
}

}  // namespace

BlobWriter::~BlobWriter() {
  for (const Draft& draft : whole_) unlink(draft.path.c_str());
  if (current_.file.valid() && !current_.shared) unlink(current_.path.c_str());
}

int64_t BlobWriter::ResumeOffset(const BlobStore& store,
                                 std::string_view digest) {
  if (!IsDigest(digest)) return 0;
  const std::string path = DraftPath(store, digest, kResumableSuffix);
  return LockDraft(path, O_RDONLY).valid() ? SizeOrZero(path) : 0;
}

absl::Status BlobWriter::Add(const v1::BlobChunk& chunk) {
  if (!IsDigest(chunk.digest()))
    return absl::InvalidArgumentError(
        "a blob's digest must be 64 lower-case hex digits");
  if (!current_.file.valid()) RETURN_IF_ERROR(Begin(chunk));
  if (chunk.digest() != current_.digest) {
    return absl::InvalidArgumentError(absl::StrCat(
        "blob ", current_.digest, " has no last chunk, and another began"));
  }
  RETURN_IF_ERROR(WriteAll(current_.file.get(), chunk.data(), store_.drafts()));
  hasher_.Add(chunk.data());
  batch_bytes_ += std::ssize(chunk.data());
  // The disk works meanwhile, so that the flush finds little left to do.
  if (std::ssize(chunk.data()) == kChunkBytes)
    sync_file_range(current_.file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  if (!chunk.last()) return absl::OkStatus();

  if (hasher_.Finish() != current_.digest) {
    current_.shared = false;
    // A power cut may have damaged its start.
    return resumed_
               ? CannotResume()
               : absl::DataLossError(absl::StrCat(
                     "blob ", current_.digest, " does not match its digest"));
  }
  if (!current_.shared) current_.file.Close();
  whole_.push_back(std::exchange(current_, {}));
  return whole_.size() >= kBatchBlobs || batch_bytes_ >= kBatchBytes
             ? Commit()
             : absl::OkStatus();
}

bool BlobWriter::AddLink(const std::string& digest, const BlobStore& from) {
  if (!IsDigest(digest)) return false;
  const std::string source = from.PathOf(digest);
  const std::string path = DraftPath(store_, digest, "." + RandomHex(4));
  // An old time would let a collection of garbage take it.
  if (utimensat(AT_FDCWD, source.c_str(), nullptr, 0) != 0 ||
      link(source.c_str(), path.c_str()) != 0)
    return false;
  whole_.push_back({.digest = digest, .path = path});
  return true;
}

void BlobWriter::Extend(const BlobStore& store, std::string_view base,
                        std::string_view digest) {
  if (!IsDigest(digest) || !store.Contains(base)) return;
  const std::string path = DraftPath(store, digest, kResumableSuffix);
  const UniqueFd draft = LockDraft(path, O_WRONLY | O_CREAT | O_EXCL);
  if (const absl::StatusOr<UniqueFd> source =
          Open(store.PathOf(base), O_RDONLY);
      source.ok() && draft.valid())
    CopyBytes(source->get(), draft.get(), SizeOrZero(store.PathOf(base)), path)
        .IgnoreError();
}

absl::Status BlobWriter::Begin(const v1::BlobChunk& chunk) {
  current_ = {.digest = chunk.digest()};
  resumed_ = chunk.offset() != 0;
  if (resumable_ && (resumed_ || (!chunk.last() && std::ssize(chunk.data()) >=
                                                       kChunkBytes / 2))) {
    current_.path = DraftPath(store_, chunk.digest(), kResumableSuffix);
    current_.file = LockDraft(current_.path, O_WRONLY | O_CREAT | O_APPEND);
    current_.shared = current_.file.valid();
    if (current_.shared) return Resume(chunk.offset());
  }
  if (resumed_) return CannotResume();
  current_.path = DraftPath(store_, chunk.digest(), "." + RandomHex(4));
  current_.file = UniqueFd(open(current_.path.c_str(),
                                O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444));
  return current_.file.valid() ? absl::OkStatus()
                               : ErrnoError("create", current_.path);
}

absl::Status BlobWriter::Resume(int64_t offset) {
  if (offset < 0 || offset > SizeOrZero(current_.path)) return CannotResume();
  if (ftruncate(current_.file.get(), offset) != 0)
    return ErrnoError("cut", current_.path);
  return ForEachChunk(current_.path,
                      [&](const std::string& chunk, bool /*last*/) {
                        hasher_.Add(chunk);
                        return absl::OkStatus();
                      });
}

absl::Status BlobWriter::Commit() {
  // Bytes before names: after a power cut, no name may stand for lost bytes.
  std::vector<std::string_view> paths;
  paths.reserve(whole_.size());
  for (const Draft& draft : whole_) paths.push_back(draft.path);
  RETURN_IF_ERROR(Flush(paths, store_.drafts()));

  std::set<std::string> changed_folders;
  for (const Draft& draft : whole_) {
    const std::string path = store_.PathOf(draft.digest);
    const std::string folder = path.substr(0, path.rfind('/'));
    if (changed_folders.insert(folder).second && !Exists(folder)) {
      RETURN_IF_ERROR(MakeDirectories(folder));
      changed_folders.insert(store_.root());
    }
    if (rename(draft.path.c_str(), path.c_str()) != 0)
      return ErrnoError("store", path);
    if (draft.shared) fchmod(draft.file.get(), 0400);
  }
  whole_.clear();
  batch_bytes_ = 0;
  return Flush(changed_folders, store_.root());
}

absl::Status BlobWriter::Finish() {
  const std::string unfinished = current_.digest;
  if (current_.shared)
    current_ = {};  // The client may be back before the flush is done.
  RETURN_IF_ERROR(Commit());
  return unfinished.empty() ? absl::OkStatus()
                            : absl::InvalidArgumentError(absl::StrCat(
                                  "blob ", unfinished, " has no last chunk"));
}

absl::Status BlobWriter::Salvage() {
  for (const std::string& name : NamesIn(store_.drafts())) {
    if (name.ends_with(kResumableSuffix)) continue;
    const Path path = store_.drafts() / name;
    const std::string digest = name.substr(0, name.find('.'));
    if (IsDigest(digest) && DigestOfFile(path).value_or("") == digest) {
      whole_.push_back({.digest = digest, .path = path});
    } else {
      RETURN_IF_ERROR(RemoveTree(path));
    }
  }
  // On a full disk they are dropped instead.
  Commit().IgnoreError();
  return absl::OkStatus();
}

}  // namespace muster
