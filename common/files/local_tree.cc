#include "common/files/local_tree.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <deque>
#include <filesystem>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/digest.h"
#include "common/files/hash_cache.h"
#include "common/files/manifest.h"
#include "common/files/pieces.h"

namespace muster {
namespace {

constexpr size_t kMaxHashThreads = 8;
constexpr int64_t kBytesWorthAThread = 8 * kMiB;

absl::StatusOr<v1::FileEntry> MakeEntry(const LocalFile& file,
                                        const std::string& digest) {
  v1::FileEntry entry;
  entry.set_path(file.path);
  entry.set_mode(file.mode & 0777);
  if (file.IsDirectory()) {
    entry.set_kind(v1::FILE_KIND_DIRECTORY);
  } else if (file.IsLink()) {
    std::error_code error;
    entry.set_kind(v1::FILE_KIND_LINK);
    entry.set_link_target(
        file.link_target.empty()
            ? std::filesystem::read_symlink(file.source, error).native()
            : file.link_target);
    if (error)
      return absl::ErrnoToStatus(
          error.value(), absl::StrCat("cannot read the link ", file.source));
  } else {
    entry.set_kind(v1::FILE_KIND_REGULAR);
    entry.set_size_bytes(file.size_bytes);
    entry.set_digest(digest);
  }
  RETURN_IF_ERROR(ValidateEntry(entry));
  return entry;
}

// Fills in the regular files' digests that are empty. Their sizes become what
// was read.
absl::Status HashFiles(std::vector<LocalFile>& files,
                       std::vector<std::string>& digests,
                       std::map<size_t, DigestList>& chunks,
                       const ByteProgress& progress) {
  std::vector<size_t> unknown;
  int64_t total_bytes = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    if (!files[i].IsRegular() || !digests[i].empty()) continue;
    if (files[i].size_bytes > kMaxFileBytes)
      return absl::InvalidArgumentError(absl::StrCat(
          files[i].source, " is larger than the limit of ",
          FormatSize(kMaxFileBytes), "; split it, or leave it out"));
    unknown.push_back(i);
    total_bytes += files[i].size_bytes;
  }
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  int64_t done_bytes = 0;
  const auto advance = [&](int64_t bytes) {
    const std::scoped_lock lock(mutex);
    if (progress) progress(done_bytes += bytes, total_bytes);
  };
  const auto hash = [&](size_t i) {
    ASSIGN_OR_RETURN(HashedBlob blob,
                     HashFile(files[i].source, kMaxFileBytes, advance));
    files[i].size_bytes = blob.size_bytes;
    digests[i] = std::move(blob.digest);
    const std::scoped_lock lock(mutex);
    if (!blob.chunks.empty()) chunks[i] = std::move(blob.chunks);
    return absl::OkStatus();
  };
  const size_t threads =
      std::min({kMaxHashThreads, size_t{std::thread::hardware_concurrency()},
                static_cast<size_t>(total_bytes / kBytesWorthAThread) +
                    (unknown.size() / 1000)});
  return RunInParallel(threads, [&] {
    absl::Status status;
    for (size_t place = 0; status.ok() && (place = next++) < unknown.size();)
      status = hash(unknown[place]);
    next = unknown.size();
    return status;
  });
}

}  // namespace

absl::StatusOr<LocalFile> Inspect(std::string source, std::string path) {
  struct stat info = {};
  if (lstat(source.c_str(), &info) != 0) return ErrnoError("read", source);
  return LocalFile{
      .path = std::move(path),
      .source = std::move(source),
      .mode = info.st_mode,
      .size_bytes = S_ISREG(info.st_mode) ? info.st_size : 0,
      .modified_ns = absl::ToUnixNanos(absl::TimeFromTimespec(info.st_mtim)),
      .changed_ns = absl::ToUnixNanos(absl::TimeFromTimespec(info.st_ctim)),
      .inode = info.st_ino,
      .links = info.st_nlink};
}

std::vector<absl::Status> WalkTree(
    const Path& root, absl::FunctionRef<Walk(const LocalFile&)> visit) {
  std::vector<absl::Status> errors;
  for (std::deque<std::string> prefixes = {""}; !prefixes.empty();
       prefixes.pop_front()) {
    const std::string& prefix = prefixes.front();
    const absl::StatusOr<std::vector<std::string>> names =
        ListDirectory(root / prefix);
    if (!names.ok()) {
      errors.push_back(names.status());
      continue;
    }
    const std::string folder = root / prefix;
    for (const std::string& name : *names) {
      const absl::StatusOr<LocalFile> file =
          Inspect(absl::StrCat(folder, name), absl::StrCat(prefix, name));
      if (!file.ok()) {
        if (!absl::IsNotFound(file.status())) errors.push_back(file.status());
        continue;
      }
      const Walk next = visit(*file);
      if (next == Walk::kStop) return errors;
      if (next == Walk::kContinue && file->IsDirectory())
        prefixes.push_back(file->path + "/");
    }
  }
  return errors;
}

absl::StatusOr<LocalTree> HashTree(std::vector<LocalFile> files,
                                   HashCache* cache,
                                   const ByteProgress& progress,
                                   FileTimes times) {
  std::ranges::sort(files, {}, &LocalFile::path);
  std::vector<std::string> digests(files.size());
  for (size_t i = 0; cache != nullptr && i < files.size(); ++i)
    digests[i] = cache->Find(files[i]);
  std::map<size_t, DigestList> chunks;
  RETURN_IF_ERROR(HashFiles(files, digests, chunks, progress));
  if (cache != nullptr) cache->Replace(files, digests);

  // Serialized messages merge when they are joined, which saves holding all.
  LocalTree tree;
  v1::Manifest part;
  part.set_format_version(kManifestFormatVersion);
  part.AppendToString(&tree.manifest);
  tree.sources.reserve(files.size());
  absl::flat_hash_set<std::string_view> seen;
  for (size_t i = 0; i < files.size(); ++i) {
    part.Clear();
    ASSIGN_OR_RETURN(*part.add_entries(), MakeEntry(files[i], digests[i]));
    // A folder's time changes with files that do not travel.
    if (times == FileTimes::kKept && !files[i].IsDirectory())
      part.mutable_entries(0)->set_modified_ns(files[i].modified_ns);
    part.AppendToString(&tree.manifest);
    if (!files[i].IsRegular() || seen.contains(digests[i])) continue;
    seen.insert(tree.sources
                    .emplace_back(std::move(digests[i]),
                                  std::move(files[i].source),
                                  files[i].size_bytes,
                                  chunks.contains(i) ? chunks[i] : DigestList())
                    .digest);
  }
  tree.digest = DigestOf(tree.manifest);
  return tree;
}

}  // namespace muster
