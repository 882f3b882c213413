#include "agent/environments/project.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <optional>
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
                 {"setup.py", "hatch_build.py", "pdm_build.py",
                  "CMakeLists.txt", "meson.build", "Cargo.toml"});
}

bool NamesExtensions(std::string_view pyproject) {
  return absl::StrContains(pyproject, "ext-modules") ||
         absl::StrContains(pyproject, "build.hooks") ||
         absl::StrContainsIgnoreCase(pyproject, "cython");
}

bool DescribesPackage(const Path& path) {
  return IsAnyOf(path.filename(),
                 {"pyproject.toml", "setup.cfg", "Cargo.lock", "uv.lock",
                  "uv.toml", ".python-version", "pixi.toml", "pixi.lock"}) ||
         path.extension() == ".whl" ||
         (path.extension() == ".txt" &&
          absl::StrContains(path.native(), "requirements"));
}

bool IsCompiled(const Path& path) {
  return IsAnyOf(path.extension(),
                 {".c",   ".cc",  ".cpp", ".cxx", ".h",   ".hh",    ".hpp",
                  ".hxx", ".inl", ".cu",  ".cuh", ".hip", ".pyx",   ".pxd",
                  ".pxi", ".rs",  ".f",   ".f90", ".F90", ".proto", ".cmake"});
}

// As an entry has it, and empty for the top.
std::string PathOfEntry(const Path& path) {
  const std::string normal(
      absl::StripSuffix(path.lexically_normal().native(), "/"));
  return normal == "." ? "" : normal;
}

// The words of a line of requirements that may be paths.
std::vector<std::string_view> PathsInRequirement(std::string_view line) {
  line = line.substr(0, std::min(line.find(" #"), line.find(';')));
  line = absl::StripPrefix(absl::StripAsciiWhitespace(line), "- ");
  std::vector<std::string_view> paths;
  bool follows_option = false;
  for (std::string_view word :
       absl::StrSplit(line, absl::ByAnyChar(" \t=\"'"), absl::SkipEmpty())) {
    if (word.starts_with('#')) break;
    if (word.starts_with('-')) {
      follows_option = true;
      if (word.size() <= 2 || word.starts_with("--")) continue;
      word.remove_prefix(2);  // As in -rbase.txt.
    }
    word = absl::StripPrefix(word.substr(0, word.find('[')), "file:");
    if (!word.empty() &&
        (follows_option || word.starts_with('.') || word.ends_with(".whl") ||
         absl::StrContains(word, '/')))
      paths.push_back(word);
  }
  return paths;
}

// The names of the files that a package has put into the environment.
std::set<std::string> NamesInRecord(const Path& record) {
  const std::string text = ReadFile(record, 16 * kMiB).value_or("");
  std::set<std::string> names;
  for (const std::string_view row : absl::StrSplit(text, '\n'))
    names.insert(Path(row.substr(0, row.find(','))).filename());
  return names;
}

}  // namespace

Path EnvironmentFolder(const Path& store, std::string_view key) {
  return store / DigestOf(key).substr(0, 24);
}

std::string Project::InstallKey() const {
  std::string key = "project\n";
  std::string sources;
  bool compiles = false;
  for (const auto& [name, entry] : entries_) {
    const Path path = name;
    const bool is_hook =
        RunsCompiler(path) ||
        (path.filename() == "build.py" &&
         Has((path.parent_path() / "pyproject.toml").native()));
    compiles |= is_hook ||
                (path.filename() == "pyproject.toml" &&
                 NamesExtensions(ReadFile(folder_ / path, kMiB).value_or("")));
    if (is_hook || DescribesPackage(path) || IsCompiled(path))
      absl::StrAppend(IsCompiled(path) ? &sources : &key, name, " ",
                      entry.digest(), "\n");
  }
  return compiles ? key + sources : key;
}

void Project::AddNamedPaths(std::string_view text, const Path& file,
                            std::set<std::string>& paths) const {
  std::vector<std::string_view> words;
  for (const std::string_view line : absl::StrSplit(text, '\n'))
    std::ranges::copy(PathsInRequirement(line), std::back_inserter(words));
  for (const std::string_view word : words) {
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
  // An editable package copies some files too, such as its scripts.
  std::map<std::string, std::optional<std::set<std::string>>> sources;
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
      if (!origin.contains("url") || !origin["url"].is_string()) continue;
      const std::string url = PercentDecoded(origin["url"].get<std::string>());
      if (!url.starts_with(top)) continue;
      auto& only_names = sources[PathOfEntry("." + url.substr(top.size()))];
      if (origin.value("/dir_info/editable"_json_pointer, nlohmann::json()) ==
          true)
        only_names = NamesInRecord(packages / name / "RECORD");
    }
  }
  std::string listing;
  for (const auto& [source, only_names] : sources) {
    for (const auto& [path, entry] :
         source.empty() ? entries_ : Within(entries_, source)) {
      if (!only_names || only_names->contains(Path(path).filename()))
        absl::StrAppend(&listing, path, " ", entry.digest(), "\n");
    }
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
