#include "cli/submit/snapshot.h"

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/submit/credentials.h"
#include "cli/submit/file_chooser.h"
#include "common/base/file.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/local_tree.h"
#include "common/files/manifest.h"

namespace muster::cli {
namespace {

using Choice = FileChooser::Choice;
using Size = FileChooser::Size;

constexpr size_t kNamed = 8;
constexpr Size kSnapshotLimit = {kMaxSnapshotBytes, kMaxSnapshotFiles};
// Every job copies it, whether or not it imports it.
constexpr Size kEditableLimit = {128 * kMiB, 20'000};
constexpr char kEditableFolder[] = ".muster-editable";

// Every node has its own, and a virtual environment needs its link to Python.
bool IsSystems(const LocalFile& link, std::string_view target) {
  for (const char* folder :
       {"/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/sbin", "/sys",
        "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/cuda"}) {
    if (IsWithin(target, folder)) return true;
  }
  return Exists(Path(link.source).parent_path().parent_path() / "pyvenv.cfg");
}

// Puts one selection together from a folder and from what its links lead to.
class SelectionBuilder {
 public:
  SelectionBuilder(const Path& top, const FileChooser::Options& options,
                   Size limit)
      : chooser_(top, options), is_code_(options.is_code), limit_(limit) {}

  // Returns false, and adds nothing, if the folder does not fit.
  absl::StatusOr<bool> Add(const Path& folder, const std::string& place,
                           Size most) {
    most = {std::min(most.bytes, limit_.bytes - all.size.bytes),
            std::min(most.files, limit_.files - all.size.files)};
    ASSIGN_OR_RETURN(Choice choice, chooser_.Choose(folder, place, most));
    const bool fits = choice.size.LoadOf(most) <= 1;
    if (fits) places[folder] = place.empty() ? "." : place;
    if (place.empty()) {
      all = std::move(choice);
    } else if (fits) {
      Merge(std::move(choice));
    }
    return fits;
  }

  // Returns false if an input has become too large.
  absl::StatusOr<bool> SettleLinks() {
    // Following one may bring more.
    while (!all.links.empty()) {
      for (FileChooser::Link& link : std::exchange(all.links, {})) {
        ASSIGN_OR_RETURN(const bool is_replaced, Follow(link));
        if (!is_replaced) all.files.push_back(std::move(link.file));
        if (!is_code_ && !too_large_.empty()) return false;
      }
    }
    return true;
  }

  // The path that it has in the selection, if it lies in one of its folders.
  std::optional<Path> PlaceOf(const Path& source) const {
    for (const auto& [folder, place] : std::views::reverse(places)) {
      if (folder == "/" || IsWithin(source.native(), folder))
        return (place / source.lexically_relative(folder)).lexically_normal();
    }
    return std::nullopt;
  }

  std::vector<std::string> Notes() const {
    std::vector<std::string> notes;
    const auto add = [&](std::string_view before,
                         std::span<const std::string> paths,
                         std::string_view after) {
      if (!paths.empty())
        notes.push_back(absl::StrCat(before, ListSome(paths, kNamed), after));
    };
    add("Left out of the snapshot by .gitignore or .musterignore: ",
        all.ignored_folders, "");
    add("Left out, since such files hold credentials: ", all.credentials,
        ". Give a job their variables with --secret-file FILE, or send one all "
        "the same with a line !NAME in .musterignore.");
    add("Left out, since a cluster's tokens or a backup never travel: ",
        all.tokens, "");
    add("Skipped, since a socket, pipe or device cannot be sent: ",
        all.special_files, "");
    add("Sent with what they lead to, which is outside the folder: ", copied_,
        "");
    add("Sent as links, since what they lead to is too large for a snapshot: ",
        too_large_,
        ". Unless the nodes have those paths, pass them with --input "
        "NAME=DIR.");
    add("Sent as links, without what they lead to: ", not_followed_,
        ". A line !NAME in .musterignore sends that too.");
    if (all.has_outputs)
      notes.emplace_back(
          "Left out of the snapshot: outputs, which starts empty for the job's "
          "own results. To read it, pass --input previous=outputs");
    if (all.lacks_git)
      notes.emplace_back(
          "git is not installed, so the snapshot goes by the ignore files "
          "alone, and lacks any tracked file that they name.");
    return notes;
  }

  Choice all;
  std::map<std::string, std::string> places;  // By the folder's own path.

 private:
  void Merge(Choice choice) {
    const auto append = [](auto& from, auto& to) {
      std::ranges::move(from, std::back_inserter(to));
    };
    append(choice.files, all.files);
    append(choice.links, all.links);
    append(choice.credentials, all.credentials);
    append(choice.tokens, all.tokens);
    append(choice.special_files, all.special_files);
    all.size = {all.size.bytes + choice.size.bytes,
                all.size.files + choice.size.files};
  }

  // Returns whether its target has taken its place. Otherwise it gives the link
  // a text that works on a node.
  absl::StatusOr<bool> Follow(FileChooser::Link& link) {
    LocalFile& file = link.file;
    std::error_code error;
    const Path text = std::filesystem::read_symlink(file.source, error);
    const Path real = std::filesystem::canonical(file.source, error);
    if (error) return false;  // It dangles here too.
    ASSIGN_OR_RETURN(const LocalFile target, Inspect(real, file.path));
    const Path folder = Path(file.path).parent_path();
    if (const std::optional<Path> place = PlaceOf(real);
        place && (is_code_ || !target.IsRegular())) {
      const Path reached = (folder / text).lexically_normal();
      if (text.is_absolute() || *reached.begin() == ".." ||
          PlaceOf(
              (Path(file.source).parent_path() / text).lexically_normal()) !=
              reached)
        file.link_target = ("/" / *place).lexically_relative("/" / folder);
      return false;
    }
    file.link_target = text.is_absolute() ? text : real;
    if (target.IsSpecial() || IsSystems(file, real.native())) return false;
    const bool leads_above =
        real == "/" || IsWithin(file.source, real.native());
    if (leads_above || !chooser_.MayFollow(link, target)) {
      not_followed_.push_back(file.path);
      return false;
    }
    bool fits = all.size.bytes + target.size_bytes <= limit_.bytes;
    if (target.IsDirectory()) {
      ASSIGN_OR_RETURN(fits, Add(real, file.path, limit_));
    } else if (fits) {
      all.size.bytes += target.size_bytes;
      all.files.push_back(target);
    }
    if (!fits) too_large_.push_back(file.path);
    if (fits && is_code_) copied_.push_back(file.path);
    return fits;
  }

  FileChooser chooser_;
  const bool is_code_;
  const Size limit_;
  std::vector<std::string> copied_;
  std::vector<std::string> too_large_;
  std::vector<std::string> not_followed_;
};

absl::Status TooLarge(const Path& folder,
                      const std::map<std::string, Size>& parts) {
  std::vector<std::pair<std::string, Size>> largest(parts.begin(), parts.end());
  std::ranges::stable_sort(largest, std::greater(), [](const auto& part) {
    return part.second.LoadOf(kSnapshotLimit);
  });
  largest.resize(std::min<size_t>(largest.size(), 5));
  const auto describe = [](std::string* out,
                           const std::pair<std::string, Size>& part) {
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

absl::Status CheckHoldsNoTokens(const Path& folder, const Choice& choice) {
  if (std::ranges::count(choice.tokens, "") == 0) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      folder.native(),
      " is a backup or a daemon's state, which holds the cluster's tokens; "
      "name the folder of your own files"));
}

// Muster's own folders, and these files.
std::set<std::string> PrivateSources(std::span<const Path> secret_files) {
  std::set<std::string> folders;
  for (const Path& file : secret_files) folders.insert(Absolute(file));
  for (const Path& folder :
       {SettingsDirectory(), SettingsDirectory() / "clusters", StateDirectory(),
        StateDirectory() / "local", StateDirectory() / "team",
        HashCacheDirectory()})
    folders.insert(Absolute(folder));
  return folders;
}

// Returns the notes about them.
std::vector<std::string> AddEditableProjects(std::span<const Path> projects,
                                             SelectionBuilder& builder) {
  std::vector<std::string> sent;
  std::vector<std::string> live;
  std::set<std::string> taken;
  for (const Path& project : projects) {
    if (builder.PlaceOf(project)) continue;
    std::string place = Path(kEditableFolder) / project.filename();
    while (!taken.insert(place).second) place += '_';
    (builder.Add(project, place, kEditableLimit).value_or(false) ? sent : live)
        .push_back(project);
  }
  std::vector<std::string> notes;
  if (!sent.empty())
    notes.push_back("The snapshot also has these editable installs: " +
                    ListSome(sent, kNamed));
  if (!live.empty())
    notes.push_back(absl::StrCat(
        "These editable installs are unreadable or too large for the snapshot, "
        "so the job imports them as they are when it runs: ",
        ListSome(live, kNamed), ". Install them without -e to pin them."));
  return notes;
}

}  // namespace

absl::StatusOr<Snapshot> SelectCode(const SnapshotOptions& options) {
  const Path& folder = options.folder;
  FileChooser::Options rules = {
      .left_out_paths = options.input_names,
      .left_out_sources = PrivateSources(options.secret_files)};
  // A job that is submitted from within a job has its parent's.
  if (!options.editable_projects.empty())
    rules.left_out_paths.insert(kEditableFolder);
  rules.left_out_sources.insert(folder);  // It may lie in such a project.
  if (!options.ignore_file.empty())
    rules.ignore_files.insert(rules.ignore_files.begin(), options.ignore_file);
  SelectionBuilder builder(folder, rules, kSnapshotLimit);
  ASSIGN_OR_RETURN(const bool fits, builder.Add(folder, "", kSnapshotLimit));
  if (!fits) return TooLarge(folder, builder.all.sizes_of_parts);
  RETURN_IF_ERROR(CheckHoldsNoTokens(folder, builder.all));
  RETURN_IF_ERROR(builder.SettleLinks().status());
  const std::vector<std::string> editable =
      AddEditableProjects(options.editable_projects, builder);
  RETURN_IF_ERROR(builder.SettleLinks().status());
  std::vector<std::string> notes = builder.Notes();
  notes.insert(notes.end(), editable.begin(), editable.end());
  return Snapshot{{folder, std::move(builder.all.files), std::move(notes)},
                  std::move(builder.places),
                  std::move(builder.all.git)};
}

absl::StatusOr<Selection> SelectInput(const Path& folder,
                                      std::span<const Path> secret_files) {
  if (!IsDirectory(folder))
    return absl::InvalidArgumentError(
        absl::StrCat(folder.native(),
                     Exists(folder) ? " is not a folder" : " does not exist",
                     "; name a folder"));
  constexpr Size kLimit = {INT64_MAX, kMaxManifestEntries};
  const Path top = Absolute(folder);
  SelectionBuilder builder(
      top, {.is_code = false, .left_out_sources = PrivateSources(secret_files)},
      kLimit);
  ASSIGN_OR_RETURN(bool fits, builder.Add(top, "", kLimit));
  if (fits) {
    ASSIGN_OR_RETURN(fits, builder.SettleLinks());
  }
  if (!fits)
    return absl::InvalidArgumentError(
        absl::StrCat(folder.native(), " holds more than the limit of ",
                     kMaxManifestEntries, " files; pack them into archives"));
  RETURN_IF_ERROR(CheckHoldsNoTokens(top, builder.all));
  return Selection{top, std::move(builder.all.files), builder.Notes()};
}

absl::StatusOr<Selection> SelectOneFile(const Path& file) {
  ASSIGN_OR_RETURN(LocalFile only, Inspect(Absolute(file), file.filename()));
  if (!only.IsRegular())
    return absl::InvalidArgumentError(absl::StrCat(
        file.native(), " is neither a folder nor a plain file; name one"));
  if (IsTokenFile(only))
    return absl::InvalidArgumentError(absl::StrCat(
        file.native(),
        " holds a cluster's token; give a job one with --secret MUSTER_TOKEN"));
  return Selection{.folder = Absolute(file), .files = {std::move(only)}};
}

}  // namespace muster::cli
