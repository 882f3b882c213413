// muster-steps COMMAND...: the process of a job with --mpi. On each node it
// serves steps, and on the first it also runs the command. Called `ssh` or
// `pdsh`, it asks for such steps.

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/strings/str_cat.h"
#include "agent/exec/job_nodes.h"
#include "agent/exec/remote_shell.h"
#include "agent/exec/step_server.h"
#include "agent/exec/task_process.h"
#include "agent/supervisor/command_lookup.h"
#include "common/base/exit_codes.h"
#include "common/base/process.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

using Words = std::vector<std::string>;

absl::StatusOr<ExecRequest> PlanRemoteCommand(const steps::v1::Task& task) {
  Variables variables = VariablesOf(task.environment());
  Localise(variables);
  variables["NODE_RANK"] = GetEnv("NODE_RANK");
  return PlanProcess(task, std::move(variables));
}

absl::StatusOr<int> RunCommand(const Words& command, StepServer& server) {
  Variables variables = OwnVariables();
  Localise(variables);
  ASSIGN_OR_RETURN(const Path program,
                   FindCommand(command.front(), variables["PATH"]));
  const pid_t pid = Spawn({.program = program,
                           .argv = command,
                           .environment = EntriesOf(variables),
                           .output_fd = STDOUT_FILENO});
  if (pid < 0) return ExplainExecError(command.front(), program, errno);
  server.SetScript(pid);
  int wait_status = 0;
  waitpid(pid, &wait_status, 0);
  server.SetScript(0);
  server.End(ExitStatusOf(wait_status));
  return server.AwaitEnd();
}

absl::StatusOr<int> RunMpiJob(const Words& command) {
  if (command.empty())
    return absl::InvalidArgumentError(
        "this is not for use by hand; give a job --mpi");
  ASSIGN_OR_RETURN(const JobNodes job, JobNodes::Find());
  // Threads use it until the process exits.
  StepServer& server = *new StepServer(TaskDirectory(GetEnv("MUSTER_TASK_DIR")),
                                       {0, {}}, PlanRemoteCommand);
  OnSignals({SIGTERM}, [&](int /*number*/) { server.BeginStopping(); });
  RETURN_IF_ERROR(server.Listen(job.addresses[job.own_rank], job.batch));
  if (job.own_rank > 0) return server.AwaitEnd();
  ASSIGN_OR_RETURN(const int status, RunCommand(command, server));
  if (status == 0 && !server.IsStopping()) RETURN_IF_ERROR(job.FinishOthers());
  return status;
}

int Main(const std::string& name, const Words& words) {
  std::signal(SIGPIPE, SIG_IGN);
  absl::InitializeLog();
  if (GetEnv("GRPC_VERBOSITY").empty())
    absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  const bool is_job = name != "ssh" && name != "pdsh";
  const absl::StatusOr<int> result = is_job          ? RunMpiJob(words)
                                     : name == "ssh" ? Ssh(words)
                                                     : Pdsh(words);
  if (result.ok()) return *result;
  WriteAll(STDERR_FILENO,
           absl::StrCat(is_job ? "muster" : name, ": ",
                        result.status().message(), "\n"),
           "the log")
      .IgnoreError();
  if (absl::IsNotFound(result.status())) return kExitNoSuchCommand;
  return absl::IsFailedPrecondition(result.status()) ? kExitCannotExecute
                                                     : kExitMusterFailed;
}

}  // namespace
}  // namespace muster::agent

int main(int argc, char** argv) {
  // Nothing is buffered, and threads may still wait for input.
  std::_Exit(muster::agent::Main(muster::Path(argv[0]).filename(),
                                 {argv + 1, argv + argc}));
}
