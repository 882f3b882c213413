#include "cli/submit/file_chooser.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "cli/submit/credentials.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/ignore_rules.h"
#include "common/files/local_tree.h"

namespace muster::cli {
namespace {

// Past the limit, the top's walk goes on this long to find its largest parts.
constexpr absl::Duration kSizingUpTime = absl::Milliseconds(700);

// As IgnoreRules wants an absolute path.
std::string Unrooted(std::string_view path) {
  return std::string(absl::StripSuffix(absl::StripPrefix(path, "/"), "/"));
}

absl::Status ReadIgnoreFile(const Path& path, const Path& folder,
                            IgnoreRules& rules) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return absl::OkStatus();
  const absl::StatusOr<std::string> text = ReadFile(path, kMiB);
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  if (text->starts_with("\xff\xfe") || text->starts_with("\xfe\xff"))
    return absl::InvalidArgumentError(
        absl::StrCat(path.native(),
                     " is saved as UTF-16, which git does not read either; "
                     "save it as UTF-8"));
  if (absl::StrContains(*text, '\r') && !absl::StrContains(*text, '\n'))
    return absl::InvalidArgumentError(absl::StrCat(
        path.native(),
        " has lines that end in CR alone, which git does not read either; save "
        "it with LF line ends"));
  rules.Add(Unrooted(folder.native()), *text);
  return absl::OkStatus();
}

bool IsCache(std::string_view name) {
  return name == "__pycache__" ||
         (name.starts_with('.') && name.ends_with("_cache"));
}

bool Lists(std::span<const std::string> names, std::string_view name) {
  return std::ranges::binary_search(names, name);
}

void CountFile(const LocalFile& file, FileChooser::Choice& choice) {
  choice.size.Add(file);
  choice.sizes_of_parts[file.path.substr(0, file.path.find('/'))].Add(file);
}

}  // namespace

double FileChooser::Size::LoadOf(Size limit) const {
  const auto load = [](int64_t used, int64_t most) {
    return static_cast<double>(used) / std::max(static_cast<double>(most), 0.5);
  };
  return std::max(load(bytes, limit.bytes), load(files, limit.files));
}

FileChooser::FileChooser(Path top, Options options)
    : top_(std::move(top)), options_(std::move(options)) {}

absl::StatusOr<FileChooser::Choice> FileChooser::Choose(
    const Path& folder, const std::string& place, Size limit) {
  const auto unreadable = [&](const absl::Status& status) {
    return absl::InvalidArgumentError(
        absl::StrCat(status.message(), "; make it readable",
                     options_.is_code ? ", or name it in .musterignore" : ""));
  };
  Choice choice;
  const absl::StatusOr<LocalFile> root = Inspect(folder, place);
  if (!root.ok()) return unreadable(root.status());
  absl::Time give_up = absl::InfiniteFuture();
  for (std::deque<Folder> pending = {{.self = *root}}; !pending.empty();
       pending.pop_front()) {
    Folder& current = pending.front();
    const LocalFile& self = current.self;
    const absl::StatusOr<std::vector<std::string>> names =
        ListDirectory(self.source);
    if (!names.ok()) return unreadable(names.status());
    if (IsDaemonsFolder(*names)) {
      choice.tokens.push_back(self.path);
      continue;
    }
    if (options_.is_code && (self.path == place || Lists(*names, ".git")))
      RETURN_IF_ERROR(Ask(current, choice));
    RETURN_IF_ERROR(ReadWithin(self, *names));
    if (!self.path.empty() && !current.holds_credentials) {
      CountFile(self, choice);
      choice.files.push_back(self);
    }
    const std::string source = Path(self.source) / "";
    const std::string prefix = self.path.empty() ? "" : self.path + "/";
    for (const std::string& name : *names) {
      absl::StatusOr<LocalFile> file = Inspect(source + name, prefix + name);
      if (absl::IsNotFound(file.status())) continue;
      if (!file.ok()) return unreadable(file.status());
      Consider(*std::move(file), current, choice, pending);
      if (choice.size.LoadOf(limit) <= 1) continue;
      choice.files.clear();
      give_up = std::min(give_up, absl::Now() + kSizingUpTime);
      if (!place.empty() || absl::Now() > give_up) return choice;
    }
  }
  return choice;
}

absl::Status FileChooser::Ask(Folder& folder, Choice& choice) {
  const Path source = folder.self.source;
  const bool is_top = folder.self.path.empty();
  absl::StatusOr<std::optional<GitView>> view =
      AskGit({.folder = source, .heeds_variables = is_top});
  folder.repository = nullptr;
  if (absl::IsUnavailable(view.status())) {
    choice.lacks_git = true;
    const Path top = NearestRepository(source);
    RETURN_IF_ERROR(ReadIgnoreFile(top / ".git/info/exclude", top, git_rules_));
    return is_top ? ReadAbove(source, top, /*gits_too=*/true)
                  : absl::OkStatus();
  }
  RETURN_IF_ERROR(view.status());
  if (!*view) return absl::OkStatus();
  if (is_top) {
    choice.git = {(*view)->top, (*view)->commit, (*view)->branch};
    RETURN_IF_ERROR(ReadAbove(source, (*view)->top, /*gits_too=*/false));
  }
  if (choice.git) choice.git->is_dirty |= (*view)->is_dirty;
  folder.repository = std::make_shared<const Repository>(
      **std::move(view), is_top ? "" : folder.self.path + "/");
  return absl::OkStatus();
}

absl::Status FileChooser::ReadAbove(const Path& folder, const Path& from,
                                    bool gits_too) {
  Path above = from;
  for (const Path& name : folder.lexically_relative(from)) {
    if (name == "." || name.empty()) break;
    if (gits_too)
      RETURN_IF_ERROR(ReadIgnoreFile(above / ".gitignore", above, git_rules_));
    RETURN_IF_ERROR(ReadIgnoreFile(above / ".musterignore", above, own_rules_));
    above /= name;
    // Rules that leave out the whole folder are not meant for what it holds.
    for (IgnoreRules* rules : {&git_rules_, &own_rules_}) {
      if (rules->Ignores(Unrooted(above.native()), /*is_directory=*/true))
        *rules = {};
    }
  }
  return absl::OkStatus();
}

absl::Status FileChooser::ReadWithin(const LocalFile& folder,
                                     std::span<const std::string> names) {
  const Path source = folder.source;
  if (options_.is_code && Lists(names, ".gitignore"))
    RETURN_IF_ERROR(ReadIgnoreFile(source / ".gitignore", source, git_rules_));
  for (const std::string& name : options_.ignore_files) {
    if (Lists(names, name))
      RETURN_IF_ERROR(
          ReadIgnoreFile(source / name, top_ / folder.path, own_rules_));
  }
  return absl::OkStatus();
}

std::optional<bool> FileChooser::MatchOwnRules(const LocalFile& file) const {
  const std::optional<bool> rule_match = own_rules_.Match(
      absl::StripPrefix(
          absl::StrCat(absl::StripSuffix(top_.native(), "/"), "/", file.path),
          "/"),
      file.IsDirectory());
  return options_.is_code || rule_match == false ? rule_match : std::nullopt;
}

void FileChooser::Consider(LocalFile file, const Folder& parent, Choice& choice,
                           std::deque<Folder>& pending) const {
  if ((options_.is_code && file.Name() == ".git") ||
      options_.left_out_paths.contains(file.path) ||
      options_.left_out_sources.contains(file.source))
    return;
  const Repository* git = parent.repository.get();
  const std::string_view path_in_git = std::string_view(file.path).substr(
      git == nullptr ? 0 : git->prefix.size());
  const bool is_listed =
      git != nullptr && git->view.ignored.contains(path_in_git);
  // If an ignored folder has a tracked file, git lists the others one by one.
  const bool git_ignores =
      git == nullptr || (is_listed && parent.is_taken_back)
          ? git_rules_.Ignores(Unrooted(file.source), file.IsDirectory())
          : is_listed;
  const std::optional<bool> rule_match = MatchOwnRules(file);
  if (rule_match.value_or(git_ignores)) {
    if (file.IsDirectory() && parent.self.path.empty() && !IsCache(file.path))
      choice.ignored_folders.push_back(file.path + "/");
    return;
  }
  if (options_.is_code && file.path == "outputs") {
    choice.has_outputs = true;
    return;
  }
  const bool is_wanted = rule_match.has_value();
  if (file.IsDirectory()) {
    const bool holds_credentials =
        !is_wanted && (parent.holds_credentials || IsCredentialFolder(file));
    // Git lists nothing within a folder that it ignores.
    pending.push_back({std::move(file), is_listed ? nullptr : parent.repository,
                       holds_credentials, is_wanted || parent.is_taken_back});
    return;
  }
  const bool is_tracked = git != nullptr && !is_listed &&
                          !git->view.untracked.contains(path_in_git);
  if (file.IsSpecial()) {
    choice.special_files.push_back(file.path);
  } else if (IsTokenFile(file)) {
    choice.tokens.push_back(file.path);
  } else if (!is_tracked && !is_wanted &&
             (parent.holds_credentials || IsCredentialFile(file))) {
    choice.credentials.push_back(file.path);
  } else {
    CountFile(file, choice);
    if (file.IsLink()) {
      choice.links.push_back({std::move(file), is_tracked});
    } else {
      choice.files.push_back(std::move(file));
    }
  }
}

bool FileChooser::MayFollow(const Link& link, const LocalFile& target) const {
  if (options_.left_out_sources.contains(target.source) || IsTokenFile(target))
    return false;
  if (const std::optional<bool> rule_match = MatchOwnRules(target))
    return !*rule_match;
  if (!target.IsDirectory() && IsCredentialFile(target)) return false;
  for (LocalFile above = target; above.source.size() > 1;
       above.source = Path(above.source).parent_path()) {
    if (IsCredentialFolder(above)) return false;
  }
  // To git a link is no folder, but whoever wrote `data/` meant it.
  return link.is_tracked || !target.IsDirectory() ||
         !git_rules_.Ignores(Unrooted(link.file.source), /*is_directory=*/true);
}

}  // namespace muster::cli
