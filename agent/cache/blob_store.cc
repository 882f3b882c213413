#include "agent/cache/blob_store.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/files/chunks.h"
#include "common/files/digest.h"
#include "common/files/manifest.h"
#include "common/files/pieces.h"

namespace muster::agent {
namespace {

std::string DigestOfDraft(const std::string& name) {
  return name.substr(0, name.find('.'));
}

}  // namespace

absl::StatusOr<BlobStore> BlobStore::Open(Path root, Durability durability) {
  BlobStore store(std::move(root), durability);
  RETURN_IF_ERROR(MakeDirectories(store.DraftsFolder()));
  for (const std::string& name : NamesIn(store.DraftsFolder())) {
    const Path draft = store.DraftsFolder() / name;
    if (const std::string digest = DigestOfDraft(name);
        !IsDigest(digest) || SizeOrZero(draft) < kChunkBytes ||
        chmod(draft.c_str(), 0600) != 0 ||
        rename(draft.c_str(), store.PartOf(digest).c_str()) != 0)
      RETURN_IF_ERROR(RemoveTree(draft));
  }
  return store;
}

std::string BlobStore::PathOf(std::string_view digest) const {
  return absl::StrCat(root_.native(), "/", digest.substr(0, 2), "/", digest);
}

std::string BlobStore::DraftOf(std::string_view digest,
                               std::string_view writer) const {
  return absl::StrCat(root_.native(), "/incoming/", digest, ".", writer);
}

std::optional<int64_t> BlobStore::SizeOf(std::string_view digest) const {
  struct stat file = {};
  if (!IsDigest(digest) || stat(PathOf(digest).c_str(), &file) != 0)
    return std::nullopt;
  return file.st_size;
}

absl::Status BlobStore::Read(std::string_view digest, PieceTaker take) const {
  if (!Contains(digest)) return LostBlobError(digest, "gone");
  Hasher hasher;
  return ForEachPiece(PathOf(digest), [&](std::string piece, bool last) {
    hasher.Add(piece);
    if (!last || hasher.Finish() == digest) return take(std::move(piece), last);
    unlink(PathOf(digest).c_str());
    return LostBlobError(digest, "damaged");
  });
}

void BlobStore::RecordChunks(std::string_view digest,
                             const DigestList& chunks) const {
  if (MakeDirectories(ChunksFolder()).ok())
    ReplaceFile(ChunksFolder() / digest, chunks.bytes(),
                Durability::kSurvivesProcess)
        .IgnoreError();
}

absl::flat_hash_map<std::string, BlobStore::ChunkPlace> BlobStore::FindChunks(
    const absl::flat_hash_set<std::string>& digests) const {
  absl::flat_hash_map<std::string, ChunkPlace> places;
  if (digests.empty()) return places;
  for (const std::string& blob : NamesIn(ChunksFolder())) {
    if (!Contains(blob)) continue;
    const DigestList chunks(
        ReadFile(ChunksFolder() / blob,
                 kMaxFileBytes / kChunkBytes * DigestList::kDigestBytes)
            .value_or(""));
    for (size_t i = 0; i < chunks.size(); ++i) {
      if (const std::string chunk = chunks[i]; digests.contains(chunk))
        places[chunk] = {PathOf(blob), static_cast<int64_t>(i) * kChunkBytes};
    }
  }
  return places;
}

void BlobStore::ForEachBlob(
    absl::FunctionRef<void(const std::string&)> visit) const {
  for (const std::string& folder : NamesIn(root_)) {
    if (folder.size() != 2) continue;
    for (const std::string& name : NamesIn(root_ / folder)) {
      if (IsDigest(name)) visit(name);
    }
  }
}

void BlobStore::RemoveAllBut(
    absl::FunctionRef<bool(const std::string&)> is_kept) const {
  ForEachBlob([&](const std::string& digest) {
    if (!is_kept(digest)) unlink(PathOf(digest).c_str());
  });
  for (const Path& folder : {DraftsFolder(), ChunksFolder()}) {
    for (const std::string& name : NamesIn(folder)) {
      if (!is_kept(DigestOfDraft(name))) unlink((folder / name).c_str());
    }
  }
}

}  // namespace muster::agent
