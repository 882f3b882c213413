#include "cli/submit/git.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/exit_codes.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"
#include "common/base/units.h"

namespace muster::cli {
namespace {

constexpr absl::Duration kCommitTimeout = absl::Seconds(5);

// Returns false if it had to be killed.
bool AwaitExit(pid_t pid, bool is_patient, int& status) {
  const absl::Time give_up = absl::Now() + kCommitTimeout;
  for (absl::Duration pause = absl::Microseconds(200);
       waitpid(pid, &status, is_patient ? 0 : WNOHANG) == 0; pause *= 1.1) {
    if (absl::Now() > give_up) {
      kill(pid, SIGKILL);
      waitpid(pid, &status, 0);
      return false;
    }
    absl::SleepFor(pause);
  }
  return true;
}

// NOT_FOUND if git sees no work tree there.
absl::StatusOr<std::string> RunGit(const GitQuestion& question,
                                   const std::vector<std::string>& words) {
  std::vector<std::string> argv = {"env"};
  if (!question.heeds_variables)
    argv.insert(argv.end(),
                {"-uGIT_DIR", "-uGIT_WORK_TREE", "-uGIT_INDEX_FILE"});
  // Without the lock, git cannot get in the way of the user's own commands.
  argv.insert(argv.end(), {"LC_ALL=C", "git", "--no-optional-locks"});
  argv.insert(argv.end(), words.begin(), words.end());
  const UniqueFd output(memfd_create("output", MFD_CLOEXEC));
  const UniqueFd errors(memfd_create("errors", MFD_CLOEXEC));
  const pid_t pid = Spawn({.program = "/usr/bin/env",
                           .argv = std::move(argv),
                           .output_fd = output.get(),
                           .error_fd = errors.get(),
                           .directory = question.folder});
  if (pid < 0) return ErrnoError("run git in", question.folder.native());
  int status = 0;
  if (!AwaitExit(pid, question.lists_files, status))
    return absl::DeadlineExceededError("`git status` is too slow here");
  if (status == 0) return ReadAt(output.get(), 0, kGiB, "git's output");
  if (WIFEXITED(status) && WEXITSTATUS(status) == kExitNoSuchCommand)
    return absl::UnavailableError("git is not installed");
  const std::string said = ReadAt(errors.get(), 0, 4 * kKiB, "").value_or("");
  if (absl::StrContains(said, "not a git repository") ||
      absl::StrContains(said, "must be run in a work tree"))
    return absl::NotFoundError(said);
  const std::vector<std::string> reason =
      absl::StrSplit(said, absl::ByAnyChar(" \t\n"), absl::SkipEmpty());
  return absl::InvalidArgumentError(absl::StrCat(
      "git cannot tell which files of ", question.folder.native(),
      " belong to the project; mend that, and try again. It says: ",
      Printable(absl::StrJoin(reason, " "))));
}

}  // namespace

Path NearestRepository(Path folder) {
  for (; !Exists(folder / ".git"); folder = folder.parent_path()) {
    if (!folder.has_relative_path()) return {};
  }
  return folder;
}

absl::StatusOr<std::optional<GitView>> AskGit(const GitQuestion& question) {
  if (NearestRepository(question.folder).empty() &&
      (!question.heeds_variables || GetEnv("GIT_DIR").empty()))
    return std::nullopt;
  const absl::StatusOr<std::string> top =
      RunGit(question, {"rev-parse", "--show-toplevel"});
  if (absl::IsNotFound(top.status())) return std::nullopt;
  RETURN_IF_ERROR(top.status());
  GitView view = {.top = Absolute(absl::StripSuffix(*top, "\n"))};
  const std::string folder = question.folder / "";
  const std::string top_folder = view.top / "";
  if (!folder.starts_with(top_folder)) return std::nullopt;
  const std::string prefix = folder.substr(top_folder.size());

  std::vector<std::string> words = {
      "status",   "--porcelain=v2",    "-z",
      "--branch", "--no-ahead-behind", "--no-renames"};
  if (question.lists_files) {
    // Each submodule is asked in its turn.
    words.insert(words.end(), {"--untracked-files=all", "--ignored=matching",
                               "--ignore-submodules=dirty", "--", "."});
  } else {
    words.emplace_back("--untracked-files=no");
  }
  ASSIGN_OR_RETURN(const std::string status, RunGit(question, words));
  for (std::string_view line :
       absl::StrSplit(status, '\0', absl::SkipEmpty())) {
    if (absl::ConsumePrefix(&line, "# branch.oid ")) {
      if (line != "(initial)") view.commit = Printable(line);
    } else if (absl::ConsumePrefix(&line, "# branch.head ")) {
      if (line != "(detached)") view.branch = Printable(line);
    } else if (line.starts_with("! ") || line.starts_with("? ")) {
      const std::string_view path = line.substr(2);
      if (prefix.starts_with(path)) return std::nullopt;
      (line.front() == '!' ? view.ignored : view.untracked)
          .emplace(absl::StripSuffix(absl::StripPrefix(path, prefix), "/"));
    } else if (!line.starts_with('#')) {
      view.is_dirty = true;
    }
  }
  return view;
}

}  // namespace muster::cli
