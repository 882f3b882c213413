#include "agent/saves/scanner.h"

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"
#include "common/files/manifest.h"

namespace muster::agent {
namespace {

constexpr size_t kPathsNamed = 20;
constexpr std::string_view kIgnoreFile = "/.musterignore";

muster::v1::FileKind KindOf(const LocalFile& file) {
  if (file.IsDirectory()) return muster::v1::FILE_KIND_DIRECTORY;
  return file.IsLink() ? muster::v1::FILE_KIND_LINK
                       : muster::v1::FILE_KIND_REGULAR;
}

bool IsAsSaved(const LocalFile& file, const muster::v1::FileEntry& entry) {
  return KindOf(file) == entry.kind() &&
         file.size_bytes == entry.size_bytes() &&
         file.modified_ns == entry.modified_ns() &&
         (file.mode & 0777) == entry.mode();
}

// Some file systems keep only whole seconds.
bool IsSameTime(int64_t given_ns, int64_t found_ns) {
  return found_ns == given_ns ||
         found_ns == given_ns - (given_ns % 1'000'000'000);
}

bool CanBeMadeAgain(const LocalFile& folder) {
  return folder.Name() == "__pycache__" || folder.Name() == "node_modules" ||
         Exists(folder.source + "/pyvenv.cfg") ||
         Exists(folder.source + "/conda-meta") ||
         Exists(folder.source + "/CACHEDIR.TAG");
}

// As the job knows it.
std::string Shown(const LocalFile& file) {
  return Printable(absl::StripPrefix(file.path, absl::StrCat(kSavedWork, "/")));
}

}  // namespace

Scanner::Scanner(Path root, const Entries& given,
                 const std::set<std::string>& inputs)
    : root_(std::move(root)) {
  for (const std::string& name : inputs)
    inputs_.insert(absl::StrCat(kSavedWork, "/", name));
  given_[kSavedOutputs];
  for (const auto& [path, entry] : given) {
    given_[path] = {entry.kind(), entry.size_bytes(), entry.modified_ns()};
    for (size_t end = path.rfind('/');
         end != std::string::npos &&
         given_.try_emplace(path.substr(0, end)).second;)
      end = path.rfind('/', end - 1);
    if (path.ends_with(kIgnoreFile))
      ignored_.Add(std::string(absl::StripSuffix(path, kIgnoreFile)),
                   ReadFile(root_ / path, kMiB).value_or(""));
  }
}

Scanner::Scan Scanner::Look(const Entries& saved) {
  Scan scan;
  left_out_.clear();
  errors_.clear();
  absl::flat_hash_set<const muster::v1::FileEntry*> found;
  const auto visit = [&](LocalFile file) {
    const auto entry = saved.find(file.path);
    const bool is_known = entry != saved.end();
    if (is_known && !file.IsDirectory() && IsAsSaved(file, entry->second)) {
      found.insert(&entry->second);
      return Walk::kContinue;
    }
    if (!is_known && IsAsGiven(file)) return Walk::kContinue;
    if (IsLeftOut(file)) return Walk::kSkipFolder;
    if (is_known && !file.IsDirectory()) found.insert(&entry->second);
    (file.IsDirectory() ? scan.folders : scan.changes)
        .push_back(std::move(file));
    return Walk::kContinue;
  };
  for (const std::string top : {kSavedWork, kSavedCheckpoints}) {
    if (!Inspect(root_ / top, "").value_or(LocalFile()).IsDirectory()) {
      left_out_["the job removed or replaced its own folder"].push_back(top);
      continue;
    }
    for (absl::Status& error : WalkTree(root_ / top, [&](LocalFile file) {
           file.path.insert(0, top + "/");
           return visit(std::move(file));
         })) {
      if (!absl::IsNotFound(error)) errors_.push_back(std::move(error));
    }
  }
  // What cannot be seen may still be there.
  if (!errors_.empty()) return scan;
  for (const auto& [path, entry] : saved) {
    if (entry.kind() != muster::v1::FILE_KIND_DIRECTORY &&
        !found.contains(&entry))
      scan.changes.push_back(Removal(path));
  }
  return scan;
}

std::vector<std::string> Scanner::Notes() const {
  std::vector<std::string> notes;
  notes.reserve(left_out_.size() + 1);
  for (const auto& [cause, paths] : left_out_)
    notes.push_back(absl::StrCat("not kept: ", ListSome(paths, kPathsNamed),
                                 " (", cause, ")"));
  if (!errors_.empty())
    notes.push_back(
        absl::StrCat("not all files were kept: ", errors_.front().message()));
  return notes;
}

bool Scanner::IsAsGiven(const LocalFile& file) const {
  if (file.IsLink() && inputs_.contains(file.path)) return true;
  const auto given = given_.find(file.path);
  return given != given_.end() && given->second.kind == KindOf(file) &&
         (file.IsDirectory() ||
          (given->second.size_bytes == file.size_bytes &&
           IsSameTime(given->second.modified_ns, file.modified_ns)));
}

bool Scanner::IsLeftOut(const LocalFile& file) {
  const char* cause = nullptr;
  if (IsWithin(file.path, kSavedWork) && !IsWithin(file.path, kSavedOutputs)) {
    if (file.IsDirectory() && CanBeMadeAgain(file)) return true;
    if (ignored_.Ignores(file.path, file.IsDirectory()))
      cause = ".musterignore names them";
  }
  if (file.IsSpecial()) {
    cause = "they are sockets, pipes or devices";
  } else if (!ValidatePath(file.path).ok()) {
    cause = "their paths are too long";
  } else if (cause == nullptr && file.IsRegular() &&
             absl::IsPermissionDenied(OpenRegularFile(file.source).status())) {
    cause = "they cannot be read";
  }
  if (cause != nullptr) left_out_[cause].push_back(Shown(file));
  return cause != nullptr;
}

LocalFile Scanner::Removal(const std::string& path) const {
  // It went no later than the last change of the folder that is left.
  Path folder = (root_ / path).parent_path();
  while (folder.has_relative_path() && !IsDirectory(folder))
    folder = folder.parent_path();
  return {.path = path,
          .changed_ns = Inspect(folder, "").value_or(LocalFile()).modified_ns};
}

}  // namespace muster::agent
