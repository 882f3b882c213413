#include "cli/interactive/terminal.h"
#include "cli/submit/follow.h"
#include "cli/verbs/verbs.h"
#include "common/base/job_bounds.h"

namespace muster::cli {

absl::StatusOr<int> ExecVerb(Invocation& invocation) {
  int node_rank = 0;
  bool no_tty = false;
  ASSIGN_OR_RETURN(
      Arguments arguments,
      invocation.Parse(
          {.usages = {"ID [OPTIONS] -- COMMAND..."},
           .summary = "Runs a command in a running job, with its folder, "
                      "variables and GPUs, and exits with the command's "
                      "status. Its memory counts towards the job's limit.",
           .options = {{"node-rank", "N", "On which of its nodes. Default: 0.",
                        Into(node_rank, 0, kMaxNodes)},
                       {"no-tty", "",
                        "Give the command no terminal, even at one.",
                        Into(no_tty)}},
           .examples = {"muster exec 12 -- nvidia-smi",
                        "muster exec 12 -- bash"}}));
  ASSIGN_OR_RETURN(const int64_t id, invocation.TakeJobId(arguments));
  if (!arguments.operands.empty() || !arguments.command ||
      arguments.command->empty())
    return absl::InvalidArgumentError(absl::StrCat(
        "put the command after --, as in: muster exec ", id, " -- ",
        arguments.operands.empty() ? "bash" : ShellLine(arguments.operands)));
  v1::TunnelTarget target;
  target.set_job(id);
  target.set_node_rank(node_rank);
  for (const std::string& word : *arguments.command) {
    if (!IsUtf8(word))
      return absl::InvalidArgumentError(
          absl::StrCat("command: '", word, "' must be UTF-8 text"));
    target.add_command(word);
  }
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const v1::Job job, client.GetJob(id));
  if (job.state() == v1::JOB_STATE_STARTING)
    RETURN_IF_ERROR(AwaitRunning(client, id).status());
  OnStopSignal([] {});
  return Attach(client, target, IsAtTerminal() && !no_tty);
}

}  // namespace muster::cli
