#include "agent/environments/project.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <initializer_list>
#include <ranges>
#include <system_error>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/files/digest.h"
#include "common/files/manifest.h"
#include "nlohmann/json.hpp"

namespace muster::agent {
namespace {

// A snapshot has no .git, and setuptools-scm and hatch-vcs fail without one,
// unless they find this.
constexpr char kVersionFile[] = ".git_archival.txt";
constexpr char kUnknownVersion[] = "describe-name: 0.0.0\n";

bool IsAnyOf(const Path& part, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, part.native()) > 0;
}

bool RunsCompiler(const Path& path) {
  return IsAnyOf(path.filename(),
                 {"setup.py", "CMakeLists.txt", "meson.build", "Cargo.toml"});
}

bool DescribesPackage(const Path& path) {
  return IsAnyOf(path.filename(),
                 {"pyproject.toml", "setup.cfg", "uv.lock", "uv.toml",
                  ".python-version", "pixi.toml", "pixi.lock"}) ||
         path.extension() == ".whl" ||
         (path.extension() == ".txt" &&
          absl::StrContains(path.native(), "requirements"));
}

bool IsCompiled(const Path& path) {
  return IsAnyOf(path.extension(),
                 {".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".cu", ".cuh",
                  ".pyx", ".pxd", ".rs", ".f90", ".cmake"});
}

// As an entry has it, and empty for the top.
std::string PathOfEntry(const Path& path) {
  const std::string normal(
      absl::StripSuffix(path.lexically_normal().native(), "/"));
  return normal == "." ? "" : normal;
}

// The last word of a line of requirements, if that may be a path.
std::string_view PathInRequirement(std::string_view line) {
  line = line.substr(0, std::min(line.find(" #"), line.find(';')));
  line = absl::StripAsciiWhitespace(
      absl::StripPrefix(absl::StripAsciiWhitespace(line), "- "));
  line = line.substr(0, line.find_last_not_of("\"'") + 1);
  line.remove_prefix(std::min(line.find_first_not_of("\"'"), line.size()));
  if (line.starts_with('#')) return "";
  const bool is_option = line.starts_with('-');
  std::string_view word = line.substr(line.find_last_of(" =") + 1);
  if (is_option && word == line && word.size() > 2) word.remove_prefix(2);
  word = absl::StripPrefix(word.substr(0, word.find('[')), "file:");
  return is_option || word.starts_with('.') || word.ends_with(".whl") ||
                 absl::StrContains(word, '/')
             ? word
             : "";
}

}  // namespace

Path EnvironmentFolder(const Path& store, std::string_view key) {
  return store / DigestOf(key).substr(0, 24);
}

std::string Project::InstallKey() const {
  const bool compiles = std::ranges::any_of(
      entries_, [](const auto& entry) { return RunsCompiler(entry.first); });
  std::string key = "project\n";
  for (const auto& [name, entry] : entries_) {
    if (const Path path = name; DescribesPackage(path) || RunsCompiler(path) ||
                                (compiles && IsCompiled(path)))
      absl::StrAppend(&key, name, " ", entry.digest(), "\n");
  }
  return key;
}

void Project::AddNamedPaths(std::string_view text, const Path& file,
                            std::set<std::string>& paths) const {
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    const std::string_view word = PathInRequirement(line);
    if (word.empty()) continue;
    // pip finds other requirements beside the file, and projects from the top.
    for (const std::string& path :
         {PathOfEntry(file.parent_path() / word), PathOfEntry(word)}) {
      if ((path.empty() ? entries_.empty() : Within(entries_, path).empty()) ||
          !paths.insert(path).second)
        continue;
      AddNamedPaths(ReadFile(folder_ / path, 256 * kKiB).value_or(""), path,
                    paths);
    }
  }
}

std::string Project::KeyOfRequirements(std::string_view text,
                                       const Path& file) const {
  std::set<std::string> paths;
  AddNamedPaths(text, file, paths);
  std::string key;
  bool names_folder = false;
  for (const std::string& path : paths) {
    const auto entry = entries_.find(path);
    const std::string digest =
        entry == entries_.end() ? "" : entry->second.digest();
    names_folder |= digest.empty();
    absl::StrAppend(&key, path, " ", digest, "\n");
  }
  return names_folder ? key + InstallKey() : key;
}

std::string Project::DigestOfCopied(const Path& folder,
                                    const Path& prefix) const {
  std::set<std::string> sources;
  const std::string top =
      absl::StrCat("file://", Absolute(folder / kProjectFolder).native());
  const Path libraries = folder / prefix / "lib";
  for (const std::string& python : NamesIn(libraries)) {
    if (!python.starts_with("python")) continue;
    const Path packages = libraries / python / "site-packages";
    for (const std::string& name : NamesIn(packages)) {
      if (!name.ends_with(".dist-info")) continue;
      const nlohmann::json origin = nlohmann::json::parse(
          ReadFile(packages / name / "direct_url.json", kMiB).value_or(""),
          nullptr, /*allow_exceptions=*/false);
      if (!origin.contains("url") || !origin["url"].is_string() ||
          origin.value("/dir_info/editable"_json_pointer, nlohmann::json()) ==
              true)
        continue;
      if (const std::string url =
              PercentDecoded(origin["url"].get<std::string>());
          url.starts_with(top))
        sources.insert(PathOfEntry("." + url.substr(top.size())));
    }
  }
  std::string listing;
  for (const std::string& source : sources) {
    for (const auto& [path, entry] :
         source.empty() ? entries_ : Within(entries_, source))
      absl::StrAppend(&listing, path, " ", entry.digest(), "\n");
  }
  return DigestOf(listing);
}

absl::Status Project::CopyTo(const Path& copy) const {
  RETURN_IF_ERROR(MakeDirectories(copy));
  for (const auto& [path, entry] : entries_) {
    const bool is_folder = entry.kind() == muster::v1::FILE_KIND_DIRECTORY;
    RETURN_IF_ERROR(
        MakeDirectories(is_folder ? copy / path : (copy / path).parent_path()));
    std::error_code error;
    if (!is_folder)
      std::filesystem::copy(folder_ / path, copy / path,
                            std::filesystem::copy_options::copy_symlinks,
                            error);
    // An input may have taken its place.
    if (error && Exists(folder_ / path))
      return absl::InternalError(absl::StrCat(
          "cannot copy ", path, " to ", copy.native(), ": ", error.message()));
  }
  return ReplaceFile(copy / kVersionFile, kUnknownVersion,
                     Durability::kSurvivesProcess);
}

void Project::RemoveFrom(const Path& copy) const {
  for (const auto& [path, entry] : std::views::reverse(entries_)) {
    // It stops at the first folder that is not empty.
    for (Path gone = copy / path; gone != copy && remove(gone.c_str()) == 0;)
      gone = gone.parent_path();
  }
}

absl::StatusOr<Path> Project::BuildOnce(
    const Recipe& recipe, const BuildWatcher& watcher,
    absl::FunctionRef<absl::Status(Build&)> install) const {
  const auto receipt_of = [&](const Path& folder) {
    Build build(folder, recipe.doing, watcher);
    return build.Once([&]() -> absl::StatusOr<std::string> {
      RETURN_IF_ERROR(CopyTo(folder / kProjectFolder));
      RETURN_IF_ERROR(install(build));
      RemoveFrom(folder / kProjectFolder);
      return DigestOfCopied(folder, recipe.prefix);
    });
  };
  Path folder = EnvironmentFolder(recipe.store, recipe.key);
  ASSIGN_OR_RETURN(const std::string built_from, receipt_of(folder));
  // Only a build tells which sources it copies, and so must be done again for.
  if (const std::string copied = DigestOfCopied(folder, recipe.prefix);
      copied != built_from) {
    folder = EnvironmentFolder(recipe.store, recipe.key + copied);
    RETURN_IF_ERROR(receipt_of(folder).status());
  }
  return folder;
}

}  // namespace muster::agent
