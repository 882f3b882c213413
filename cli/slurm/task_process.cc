#include "cli/slurm/task_process.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/slurm/inheritance.h"
#include "common/base/exit_codes.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::slurm {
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

void BindGpus(const steps::v1::Task& task, Variables& variables) {
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "MUSTER_GPUS"}) {
    const std::vector<std::string> all =
        absl::StrSplit(variables[name], ',', absl::SkipEmpty());
    std::vector<std::string> own;
    for (int place = 0; place < std::ssize(all); ++place) {
      if (!task.binds_gpus() || std::ranges::count(task.gpus(), place) > 0)
        own.push_back(all[place]);
    }
    variables[name] = absl::StrJoin(own, ",");
  }
  if (const std::string& gpus = variables["CUDA_VISIBLE_DEVICES"];
      !gpus.empty()) {
    variables["SLURM_STEP_GPUS"] = gpus;
    variables.emplace("SLURM_GPUS_ON_NODE",
                      absl::StrCat(std::ranges::count(gpus, ',') + 1));
  }
}

}  // namespace

absl::StatusOr<agent::ExecRequest> PlanProcess(const steps::v1::Task& task) {
  if (task.command().empty())
    return absl::InvalidArgumentError("no command was given");
  Variables variables = VariablesOnThisNode(task);
  const Path directory = Absolute(Path(".") / task.directory());
  if (!IsDirectory(directory))
    return absl::FailedPreconditionError(
        absl::StrCat("this node has no folder ", directory.native(),
                     "; use a shared file system, or sbatch --snapshot"));
  variables["PWD"] = directory;

  const Path program =
      FindProgram(task.command(0), variables["PATH"], directory);
  if (access(program.c_str(), X_OK) != 0)
    return ErrnoError("execute", task.command(0));
  const steps::v1::Inheritance& inherited = task.inheritance();
  agent::ExecRequest request = {
      .command = {task.command().begin(), task.command().end()},
      .step = {
          {.environment = EntriesOf(variables),
           .directory = directory,
           .limits = {inherited.limits().begin(), inherited.limits().end()}}}};
  request.command.front() = program;
  if (inherited.has_umask()) request.step->umask = inherited.umask();
  return request;
}

Variables VariablesOnThisNode(const steps::v1::Task& task) {
  Variables variables = VariablesOf(task.environment());
  Localise(variables);
  BindGpus(task, variables);
  return variables;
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

}  // namespace muster::slurm
