#include "common/files/blob_store.h"

#include <fcntl.h>

#include <cstdio>
#include <set>

#include "absl/strings/str_cat.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/manifest.h"

namespace muster {
namespace {

constexpr char kDraftFolder[] = "incoming";
// Bounds what an interrupted stream has to send again.
constexpr size_t kBatchBlobs = 4096;
constexpr int64_t kBatchBytes = 256 * kMiB;
// Above this many, one flush of the file system beats a flush of each file.
constexpr size_t kMostSingleFlushes = 16;

template <typename Paths>
absl::Status Flush(const Paths& paths, const Path& root) {
  if (paths.size() <= kMostSingleFlushes) {
    for (const Path& path : paths) RETURN_IF_ERROR(Sync(path));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const UniqueFd fd, Open(root, O_RDONLY));
  return syncfs(fd.get()) == 0 ? absl::OkStatus()
                               : ErrnoError("flush", root.native());
}

}  // namespace

absl::StatusOr<BlobStore> BlobStore::Open(Path root) {
  Path drafts = root / kDraftFolder;
  RETURN_IF_ERROR(RemoveTree(drafts));
  RETURN_IF_ERROR(MakeDirectories(drafts));
  return BlobStore(std::move(root), std::move(drafts));
}

Path BlobStore::PathOf(std::string_view digest) const {
  return root_ / digest.substr(0, 2) / digest;
}

bool BlobStore::Contains(std::string_view digest) const {
  return IsDigest(digest) && Exists(PathOf(digest));
}

absl::StatusOr<v1::Manifest> BlobStore::ReadManifest(
    std::string_view digest) const {
  if (!Contains(digest))
    return absl::NotFoundError("its manifest has not been uploaded");
  ASSIGN_OR_RETURN(const std::string bytes,
                   ReadFile(PathOf(digest), kMaxManifestBytes));
  return ParseManifest(bytes);
}

absl::StatusOr<v1::Manifest> BlobStore::ReadCompleteManifest(
    std::string_view digest) const {
  ASSIGN_OR_RETURN(v1::Manifest manifest, ReadManifest(digest));
  for (const v1::FileEntry& entry : manifest.entries()) {
    if (entry.kind() == v1::FILE_KIND_REGULAR && !Contains(entry.digest())) {
      return absl::NotFoundError(absl::StrCat(
          "the blob of '", Printable(entry.path()), "' has not been uploaded"));
    }
  }
  return manifest;
}

void BlobStore::KeepOnly(const std::set<std::string>& digests) const {
  const std::vector<std::string> none;
  for (const std::string& folder : ListDirectory(root_).value_or(none)) {
    for (const std::string& name :
         ListDirectory(root_ / folder).value_or(none)) {
      if (IsDigest(name) && !digests.contains(name))
        unlink(PathOf(name).c_str());
    }
  }
}

BlobWriter::~BlobWriter() {
  for (const Draft& draft : drafts_) unlink(draft.path.c_str());
}

absl::Status BlobWriter::Add(const v1::BlobChunk& chunk) {
  if (!IsDigest(chunk.digest()))
    return absl::InvalidArgumentError(
        "a blob's digest must be 64 lower-case hex digits");
  if (!unfinished_.valid()) {
    drafts_.push_back(
        {.digest = chunk.digest(), .path = store_.drafts() / RandomHex(12)});
    ASSIGN_OR_RETURN(unfinished_, Open(drafts_.back().path,
                                       O_WRONLY | O_CREAT | O_EXCL, 0400));
  }
  const Draft& draft = drafts_.back();
  if (chunk.digest() != draft.digest) {
    return absl::InvalidArgumentError(absl::StrCat(
        "blob ", draft.digest, " has no last chunk, and another began"));
  }
  RETURN_IF_ERROR(WriteAll(unfinished_.get(), chunk.data(), draft.path));
  hasher_.Add(chunk.data());
  draft_bytes_ += std::ssize(chunk.data());
  if (!chunk.last()) return absl::OkStatus();
  if (hasher_.Finish() != draft.digest) {
    return absl::DataLossError(
        absl::StrCat("blob ", draft.digest, " does not match its digest"));
  }
  unfinished_.Close();
  return drafts_.size() >= kBatchBlobs || draft_bytes_ >= kBatchBytes
             ? Commit()
             : absl::OkStatus();
}

absl::Status BlobWriter::Commit() {
  if (unfinished_.valid()) {
    return absl::InvalidArgumentError(
        absl::StrCat("blob ", drafts_.back().digest, " has no last chunk"));
  }
  // Bytes before names: after a power cut, no name may stand for lost bytes.
  RETURN_IF_ERROR(FlushDrafts());
  std::set<Path> changed_folders;
  for (const Draft& draft : drafts_) {
    const Path path = store_.PathOf(draft.digest);
    if (changed_folders.insert(path.parent_path()).second &&
        !Exists(path.parent_path())) {
      RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
      changed_folders.insert(store_.root());
    }
    if (rename(draft.path.c_str(), path.c_str()) != 0)
      return ErrnoError("store", path.native());
  }
  drafts_.clear();
  draft_bytes_ = 0;
  return Flush(changed_folders, store_.root());
}

absl::Status BlobWriter::FlushDrafts() const {
  std::vector<Path> paths;
  paths.reserve(drafts_.size());
  for (const Draft& draft : drafts_) paths.push_back(draft.path);
  return Flush(paths, store_.drafts());
}

}  // namespace muster
