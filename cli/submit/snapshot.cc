#include "cli/submit/snapshot.h"

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "cli/backup/backup_folder.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/ignore_rules.h"
#include "common/files/manifest.h"

namespace muster::cli {
namespace {

constexpr size_t kNamed = 8;
// Past the limit, the walk goes on this long to find the largest parts.
constexpr absl::Duration kSizingUpTime = absl::Milliseconds(700);

// The ignore files that bear on a folder: its own, and if it lies in a git
// repository, those from the repository's top down to it.
class FolderRules {
 public:
  explicit FolderRules(const Path& folder) : top_(folder) {
    Path repository = folder;
    while (!Exists(repository / ".git") && repository.has_relative_path())
      repository = repository.parent_path();
    if (Exists(repository / ".git")) {
      top_ = repository;
      Read("", top_ / ".git/info/exclude");
    }
    Enter("");
    for (const Path& name : folder.lexically_relative(top_)) {
      if (name == ".") break;
      // A folder that its repository ignores whole is no part of that
      // repository.
      if (rules_.Ignores(prefix_ + name.native(), /*is_directory=*/true))
        rules_ = {};
      Enter(name);
      prefix_ += name.native() + "/";
    }
  }

  bool Ignores(const LocalFile& file) const {
    return rules_.Ignores(prefix_ + file.path, file.IsDirectory());
  }

  void Enter(const std::string& path) {
    const std::string folder = prefix_ + path;
    for (const char* name : {".gitignore", ".musterignore"})
      Read(folder, top_ / folder / name);
  }

  const std::vector<std::string>& problems() const { return problems_; }

 private:
  void Read(const std::string& folder, const Path& path) {
    std::error_code error;
    if (!std::filesystem::is_regular_file(path, error)) return;
    const absl::StatusOr<std::string> text = ReadFile(path, kMiB);
    if (!text.ok()) {
      problems_.emplace_back(text.status().message());
    } else if (text->starts_with("\xff\xfe") || text->starts_with("\xfe\xff")) {
      problems_.push_back(absl::StrCat(path.native(),
                                       " is saved as UTF-16, which git does "
                                       "not read either; save it as UTF-8"));
    } else if (absl::StrContains(*text, '\r') &&
               !absl::StrContains(*text, '\n')) {
      problems_.push_back(
          absl::StrCat(path.native(),
                       " has lines that end in CR alone, which git does not "
                       "read either; save it with LF line ends"));
    } else {
      rules_.Add(folder, *text);
    }
  }

  Path top_;
  std::string prefix_;  // From the top to the folder.
  IgnoreRules rules_;
  std::vector<std::string> problems_;
};

struct Tally {
  void Add(const LocalFile& file) {
    bytes += file.size_bytes;
    ++files;
  }
  // 1 at the nearer limit.
  double Load() const {
    return std::max(static_cast<double>(bytes) / kMaxSnapshotBytes,
                    static_cast<double>(files) / kMaxSnapshotFiles);
  }

  int64_t bytes = 0;
  int64_t files = 0;
};

absl::Status TooLarge(const Path& folder,
                      const std::map<std::string, Tally>& parts) {
  std::vector<std::pair<std::string, Tally>> largest(parts.begin(),
                                                     parts.end());
  std::ranges::stable_sort(largest, std::greater(),
                           [](const auto& part) { return part.second.Load(); });
  largest.resize(std::min<size_t>(largest.size(), 5));
  const auto describe = [](std::string* out,
                           const std::pair<std::string, Tally>& part) {
    absl::StrAppend(
        out, part.first, " (", FormatSize(part.second.bytes),
        part.second.files > 1 ? ", " + Count(part.second.files, "file") : "",
        ")");
  };
  return absl::InvalidArgumentError(absl::StrCat(
      folder.native(), " is too large to send as the job's code: the limit is ",
      FormatSize(kMaxSnapshotBytes), " and ", kMaxSnapshotFiles,
      " files. Its largest parts hold at least: ",
      absl::StrJoin(largest, ", ", describe),
      ". Submit from the project's own folder, name those parts in "
      ".musterignore, pass data with --input NAME=DIR, or use --in-place on a "
      "shared file system"));
}

void NoteSpecialFiles(const std::vector<std::string>& paths,
                      Selection& selection) {
  if (!paths.empty())
    selection.notes.push_back(
        "Skipped, since a socket, pipe or device cannot be sent: " +
        ListSome(paths, kNamed));
}

bool IsBackup(const Path& folder) {
  return Exists(folder / kBackupManifestFile) && Exists(folder / "admin.token");
}

}  // namespace

absl::StatusOr<Selection> SelectCode(const Path& folder,
                                     const std::set<std::string>& input_names) {
  FolderRules rules(folder);
  if (IsBackup(folder))
    return absl::InvalidArgumentError(
        "this folder is a backup, which holds the cluster's tokens; submit "
        "from the folder of your code");
  // The cluster's tokens are in these.
  const std::set<std::string> private_paths = {
      SettingsDirectory(), SettingsDirectory() / "client.json",
      StateDirectory(), StateDirectory() / "local", HashCacheDirectory()};
  Selection selection = {.folder = Absolute(folder)};
  std::vector<std::string> ignored_folders;
  std::vector<std::string> special_files;
  Tally total;
  std::map<std::string, Tally> parts;
  absl::Time give_up = absl::InfiniteFuture();

  const std::vector<absl::Status> errors =
      WalkTree(folder, [&](const LocalFile& file) {
        if (file.IsDirectory() && IsBackup(file.source)) {
          selection.notes.push_back(
              absl::StrCat("The backup ", file.path,
                           " is left out of the snapshot, since it holds the "
                           "cluster's tokens."));
          return Walk::kSkipFolder;
        }
        if (file.Name() == ".git" || private_paths.contains(file.source) ||
            input_names.contains(file.path))
          return Walk::kSkipFolder;
        const std::string top_name = file.path.substr(0, file.path.find('/'));
        if (rules.Ignores(file)) {
          if (file.IsDirectory() && file.path == top_name &&
              top_name != "__pycache__" &&
              !(top_name.starts_with('.') && top_name.ends_with("_cache")))
            ignored_folders.push_back(file.path + "/");
          return Walk::kSkipFolder;
        }
        if (file.path == "outputs") {
          selection.notes.emplace_back(
              "Left out of the snapshot: outputs, which starts empty for the "
              "job's own results. To read it, pass --input previous=outputs");
          return Walk::kSkipFolder;
        }
        if (file.IsSpecial()) {
          special_files.push_back(file.path);
          return Walk::kContinue;
        }
        if (file.IsDirectory()) rules.Enter(file.path);
        total.Add(file);
        parts[top_name].Add(file);
        if (total.Load() <= 1) {
          selection.files.push_back(file);
          return Walk::kContinue;
        }
        give_up = std::min(give_up, absl::Now() + kSizingUpTime);
        return absl::Now() < give_up ? Walk::kContinue : Walk::kStop;
      });
  if (total.Load() > 1) return TooLarge(folder, parts);
  if (!rules.problems().empty())
    return absl::InvalidArgumentError(rules.problems().front());
  if (!errors.empty())
    return absl::InvalidArgumentError(
        absl::StrCat(errors.front().message(),
                     "; make it readable, or name it in .musterignore"));
  if (!ignored_folders.empty())
    selection.notes.push_back(
        "Left out of the snapshot by .gitignore or .musterignore: " +
        ListSome(ignored_folders, kNamed));
  NoteSpecialFiles(special_files, selection);
  return selection;
}

absl::StatusOr<Selection> SelectInput(const Path& folder) {
  if (!IsDirectory(folder))
    return absl::InvalidArgumentError(
        absl::StrCat(folder.native(),
                     Exists(folder) ? " is not a folder" : " does not exist",
                     "; name a folder"));
  Selection selection = {.folder = Absolute(folder)};
  std::vector<std::string> special_files;
  std::vector<std::string> outside_links;
  const std::vector<absl::Status> errors =
      WalkTree(folder, [&](const LocalFile& file) {
        if (file.IsSpecial()) {
          special_files.push_back(file.path);
          return Walk::kContinue;
        }
        const absl::StatusOr<LocalFile> target =
            file.IsLink() ? Inspect(Absolute(file.source), file.path) : file;
        selection.files.push_back(target.ok() && target->IsRegular() ? *target
                                                                     : file);
        if (selection.files.back().IsLink() &&
            !IsWithin(Absolute(file.source).native(),
                      Absolute(folder).native()))
          outside_links.push_back(file.path);
        return selection.files.size() > kMaxManifestEntries ? Walk::kStop
                                                            : Walk::kContinue;
      });
  if (selection.files.size() > kMaxManifestEntries) {
    return absl::InvalidArgumentError(
        absl::StrCat(folder.native(), " holds more than the limit of ",
                     kMaxManifestEntries, " files; pack them into archives"));
  }
  if (!errors.empty())
    return absl::InvalidArgumentError(errors.front().message());
  if (!outside_links.empty())
    selection.notes.push_back(
        "Sent as links, without the folders that they name: " +
        ListSome(outside_links, kNamed) + ". Copy those in instead.");
  NoteSpecialFiles(special_files, selection);
  return selection;
}

absl::StatusOr<Selection> SelectOneFile(const Path& file) {
  ASSIGN_OR_RETURN(LocalFile only, Inspect(Absolute(file), file.filename()));
  if (!only.IsRegular())
    return absl::InvalidArgumentError(absl::StrCat(
        file.native(), " is neither a folder nor a plain file; name one"));
  return Selection{.folder = Absolute(file), .files = {std::move(only)}};
}

}  // namespace muster::cli
