#include "common/files/local_tree.h"

#include <algorithm>
#include <deque>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/files/blob_sender.h"
#include "common/files/digest.h"
#include "common/files/manifest.h"

namespace muster {
namespace {

absl::StatusOr<v1::FileEntry> MakeEntry(const LocalFile& file, Hasher& hasher) {
  v1::FileEntry entry;
  entry.set_path(file.path);
  entry.set_mode(file.mode & 0777);
  if (file.IsDirectory()) {
    entry.set_kind(v1::FILE_KIND_DIRECTORY);
  } else if (file.IsLink()) {
    std::error_code error;
    entry.set_kind(v1::FILE_KIND_LINK);
    entry.set_link_target(
        std::filesystem::read_symlink(file.source, error).native());
    if (error)
      return absl::ErrnoToStatus(
          error.value(),
          absl::StrCat("cannot read the link ", file.source.native()));
  } else {
    entry.set_kind(v1::FILE_KIND_REGULAR);
    RETURN_IF_ERROR(
        ForEachChunk(file.source, [&](const std::string& chunk, bool /*last*/) {
          hasher.Add(chunk);
          entry.set_size_bytes(entry.size_bytes() + std::ssize(chunk));
          return absl::OkStatus();
        }));
    entry.set_digest(hasher.Finish());
  }
  RETURN_IF_ERROR(ValidateEntry(entry));
  return entry;
}

}  // namespace

absl::StatusOr<LocalFile> Inspect(const Path& source, std::string path) {
  struct stat info = {};
  if (lstat(source.c_str(), &info) != 0)
    return ErrnoError("read", source.native());
  return LocalFile{
      .path = std::move(path),
      .source = source,
      .mode = info.st_mode,
      .size_bytes = S_ISREG(info.st_mode) ? info.st_size : 0,
      .modified_ns = absl::ToUnixNanos(absl::TimeFromTimespec(info.st_mtim))};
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
    for (const std::string& name : *names) {
      const absl::StatusOr<LocalFile> file =
          Inspect(root / (prefix + name), prefix + name);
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

absl::StatusOr<LocalTree> HashTree(std::vector<LocalFile> files) {
  std::ranges::sort(files, {}, &LocalFile::path);
  LocalTree tree;
  v1::Manifest manifest;
  manifest.set_format_version(kManifestFormatVersion);
  Hasher hasher;
  for (const LocalFile& file : files) {
    ASSIGN_OR_RETURN(v1::FileEntry entry, MakeEntry(file, hasher));
    if (file.IsRegular()) tree.sources.emplace(entry.digest(), file.source);
    manifest.mutable_entries()->Add(std::move(entry));
  }
  tree.manifest = manifest.SerializeAsString();
  tree.digest = DigestOf(tree.manifest);
  return tree;
}

}  // namespace muster
