#include "agent/exec/task_process.h"

#include <pwd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/exit_codes.h"
#include "common/base/process.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

// Slurm also looks in the working directory, last.
Path FindProgram(const std::string& name, const std::string& search_path,
                 const Path& directory) {
  if (absl::StrContains(name, '/')) return directory / name;
  for (const std::string_view folder : absl::StrSplit(search_path, ':')) {
    Path program = directory / folder / name;
    if (access(program.c_str(), X_OK) == 0 && !IsDirectory(program))
      return program;
  }
  return directory / name;
}

// Open MPI writes its line for that one, as sshd would run it.
std::string AccountsShell() {
  passwd entry = {};
  passwd* found = nullptr;
  std::array<char, 16384> texts;
  getpwuid_r(geteuid(), &entry, texts.data(), texts.size(), &found);
  const std::string own = found == nullptr ? "" : found->pw_shell;
  if (own.ends_with("sh") && Exists(own)) return own;
  return Exists("/bin/bash") ? "/bin/bash" : "/bin/sh";
}

}  // namespace

absl::StatusOr<ExecRequest> PlanProcess(const steps::v1::Task& task,
                                        Variables variables) {
  if (task.command().empty())
    return absl::InvalidArgumentError("no command was given");
  const Path directory = Absolute(Path(".") / task.directory());
  if (!IsDirectory(directory))
    return absl::FailedPreconditionError(
        absl::StrCat("this node has no folder ", directory.native(),
                     "; use a shared file system, or sbatch --snapshot"));
  variables["PWD"] = directory;

  std::vector<std::string> command(task.command().begin(),
                                   task.command().end());
  if (task.is_line()) command.insert(command.begin(), {AccountsShell(), "-c"});
  const Path program =
      FindProgram(command.front(), variables["PATH"], directory);
  if (access(program.c_str(), X_OK) != 0)
    return ErrnoError("execute", command.front());
  const steps::v1::Inheritance& inherited = task.inheritance();
  ExecRequest request = {.command = std::move(command),
                         .step = {{.environment = EntriesOf(variables),
                                   .directory = directory,
                                   .limits = {inherited.limits().begin(),
                                              inherited.limits().end()}}}};
  request.command.front() = program;
  request.step->may_leave_processes = task.is_line();
  if (inherited.has_umask()) request.step->umask = inherited.umask();
  return request;
}

int ExitStatusOf(int wait_status) {
  return WIFSIGNALED(wait_status) ? kExitBySignal + WTERMSIG(wait_status)
                                  : WEXITSTATUS(wait_status);
}

pid_t SpawnBeside(std::vector<std::string> argv, const Variables& variables) {
  const Path program = FindProgram(argv.front(), variables.at("PATH"), ".");
  return Spawn({.program = program,
                .argv = std::move(argv),
                .environment = EntriesOf(variables),
                .output_fd = STDOUT_FILENO,
                .error_fd = STDERR_FILENO,
                .input_fd = STDIN_FILENO,
                .in_own_session = false});
}

void OnSignals(std::initializer_list<int> numbers,
               std::function<void(int)> react) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals, react = std::move(react)] {
    for (int number = 0; sigwait(&signals, &number) == 0;) react(number);
  }).detach();
}

}  // namespace muster::agent
