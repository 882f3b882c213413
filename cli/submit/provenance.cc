#include "cli/submit/provenance.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/jobs/packages.h"
#include "nlohmann/json.hpp"

namespace muster::cli {
namespace {

std::vector<Path> PackageFoldersOf(const Path& environment) {
  std::vector<Path> folders;
  for (const std::string& python : NamesIn(environment / "lib")) {
    if (python.starts_with("python"))
      folders.push_back(environment / "lib" / python / "site-packages");
  }
  return folders;
}

// As PEP 610 records it, or as setuptools did before. Otherwise empty.
std::string EditableSource(const Path& record) {
  if (record.extension() == ".egg-link") {
    const std::string text = ReadFile(record, 8 * kKiB).value_or("");
    return text.substr(0, text.find('\n'));
  }
  const nlohmann::json origin = nlohmann::json::parse(
      ReadFile(record / "direct_url.json", 64 * kKiB).value_or(""), nullptr,
      /*allow_exceptions=*/false);
  const nlohmann::json::json_pointer editable("/dir_info/editable");
  if (!origin.contains(editable) || origin[editable] != true ||
      !origin.contains("url") || !origin["url"].is_string())
    return "";
  const std::string url = origin["url"];
  return PercentDecoded(absl::StripPrefix(url, "file://"));
}

// Takes "name-version", and keeps a version that is known already.
void AddPackage(std::string_view stem,
                std::map<std::string, std::string>& versions) {
  const size_t dash = stem.rfind('-');
  if (dash == std::string_view::npos) return;
  versions.try_emplace(
      absl::StrReplaceAll(absl::AsciiStrToLower(stem.substr(0, dash)),
                          {{"_", "-"}}),
      stem.substr(dash + 1));
}

}  // namespace

void RecordGitState(const std::optional<GitView>& git,
                    v1::Provenance& provenance) {
  provenance.set_git_commit(git ? git->commit : "");
  provenance.set_git_branch(git ? git->branch : "");
  provenance.set_git_dirty(git && git->is_dirty);
}

std::vector<Path> EditableProjects(const v1::JobSpec& spec) {
  if (BringsEnvironment(spec)) return {};
  Path environment = spec.python_environment();
  if (!spec.command().empty() && absl::StrContains(spec.command(0), "/bin/"))
    environment = Path(spec.command(0)).parent_path().parent_path();
  if (environment.empty()) environment = Path(GetEnv("HOME")) / ".local";
  std::set<Path> projects;
  for (const Path& packages : PackageFoldersOf(environment)) {
    for (const std::string& name : NamesIn(packages)) {
      // The node gives every job Muster's own package.
      if (name.starts_with("muster-") ||
          !(name.ends_with(".dist-info") || name.ends_with(".egg-link")))
        continue;
      if (const Path source = EditableSource(packages / name);
          source.is_absolute() && IsDirectory(source))
        projects.insert(Absolute(source / "."));
    }
  }
  return {projects.begin(), projects.end()};
}

std::vector<std::string> ListPackages(const Path& environment) {
  if (environment.empty()) return {};
  std::map<std::string, std::string> versions;
  for (const std::string_view name : NamesIn(environment / "conda-meta")) {
    if (name.ends_with(".json"))
      AddPackage(name.substr(0, name.rfind('-')),
                 versions);  // Its build comes last.
  }
  for (const Path& packages : PackageFoldersOf(environment)) {
    for (std::string_view name : NamesIn(packages)) {
      if (absl::ConsumeSuffix(&name, ".dist-info")) AddPackage(name, versions);
    }
  }
  std::vector<std::string> lines;
  lines.reserve(versions.size());
  for (const auto& [name, version] : versions)
    lines.push_back(absl::StrCat(name, "==", version));
  std::ranges::sort(lines);
  return lines;
}

std::vector<std::string> DescribePackageChanges(
    const std::vector<std::string>& before,
    const std::vector<std::string>& now) {
  using NameAndVersion = std::pair<std::string, std::string>;
  std::map<std::string, std::pair<std::string, std::string>> versions;
  for (const std::string& line : before) {
    const NameAndVersion package = absl::StrSplit(line, "==");
    versions[package.first].first = package.second;
  }
  for (const std::string& line : now) {
    const NameAndVersion package = absl::StrSplit(line, "==");
    versions[package.first].second = package.second;
  }
  std::vector<std::string> changes;
  for (const auto& [name, pair] : versions) {
    const auto& [was, is] = pair;
    if (was == is) continue;
    if (was.empty() || is.empty()) {
      changes.push_back(absl::StrCat(name, " ", was, is,
                                     was.empty() ? " added" : " removed"));
    } else {
      changes.push_back(absl::StrCat(name, " ", was, " to ", is));
    }
  }
  return changes;
}

}  // namespace muster::cli
