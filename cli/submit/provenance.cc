#include "cli/submit/provenance.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/render/console.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace muster::cli {
namespace {

constexpr int kGitPatienceMs = 5000;

bool IsInRepository() {
  Path folder = Absolute(".");
  while (!Exists(folder / ".git") && folder.has_relative_path())
    folder = folder.parent_path();
  return Exists(folder / ".git");
}

// The start of it, which has the branch and the first changed file.
std::string GitStatus() {
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  UniqueFd output(ends[0]);
  UniqueFd write_end(ends[1]);
  const UniqueFd nowhere = Open("/dev/null", O_WRONLY).value_or(UniqueFd());
  const pid_t git = Spawn(
      {.program = "/usr/bin/env",
       .argv = {"env", "git", "--no-optional-locks", "status", "--porcelain=v2",
                "--branch", "--no-ahead-behind", "--untracked-files=no"},
       .output_fd = write_end.get(),
       .error_fd = nowhere.get()});
  if (git < 0) return "";
  write_end.Close();
  std::string text;
  std::array<char, 4096> buffer;
  for (pollfd watched = {output.get(), POLLIN, 0};
       text.size() < buffer.size();) {
    if (poll(&watched, 1, kGitPatienceMs) == 0) {
      Note("`git status` is too slow here, so the job records no commit.");
      kill(git, SIGKILL);
      break;
    }
    const ssize_t count = read(output.get(), buffer.data(), buffer.size());
    if (count <= 0) break;
    text.append(buffer.data(), count);
  }
  output.Close();
  waitpid(git, nullptr, 0);
  return text;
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

void RecordGitState(v1::Provenance& provenance) {
  provenance.clear_git_commit();
  provenance.clear_git_branch();
  provenance.clear_git_dirty();
  if (!IsInRepository()) return;
  const std::string status = GitStatus();
  for (std::string_view line :
       absl::StrSplit(status, '\n', absl::SkipEmpty())) {
    if (line.ends_with(" (initial)") || line.ends_with(" (detached)")) continue;
    if (absl::ConsumePrefix(&line, "# branch.oid ")) {
      provenance.set_git_commit(Printable(line));
    } else if (absl::ConsumePrefix(&line, "# branch.head ")) {
      provenance.set_git_branch(Printable(line));
    } else if (!line.starts_with('#')) {
      provenance.set_git_dirty(true);
    }
  }
}

std::vector<std::string> ListPackages(const Path& environment) {
  if (environment.empty()) return {};
  std::map<std::string, std::string> versions;
  for (const std::string_view name : NamesIn(environment / "conda-meta")) {
    if (name.ends_with(".json"))
      AddPackage(name.substr(0, name.rfind('-')),
                 versions);  // Its build comes last.
  }
  for (const std::string& python : NamesIn(environment / "lib")) {
    if (!python.starts_with("python")) continue;
    for (std::string_view name :
         NamesIn(environment / "lib" / python / "site-packages")) {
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
