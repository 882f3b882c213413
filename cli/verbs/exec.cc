#include "cli/interactive/terminal.h"
#include "cli/submit/follow.h"
#include "cli/verbs/verbs.h"
#include "common/base/job_bounds.h"

namespace muster::cli {
namespace {

absl::Status ChooseRank(const v1::Job& job, int rank,
                        v1::TunnelTarget& target) {
  // The scheduler says why it cannot be entered.
  if (job.attempts().empty()) return absl::OkStatus();
  int ranks = 0;
  for (const v1::Task& task : job.attempts().rbegin()->tasks()) {
    ranks = task.first_rank() + task.processes();
    if (rank < ranks) {
      target.set_rank(rank);
      return absl::OkStatus();
    }
    target.set_node_rank(target.node_rank() + 1);
  }
  return absl::NotFoundError(absl::StrCat(
      "job ", job.id(), " has no rank ", rank, "; Muster started ranks 0 to ",
      ranks - 1, " of it, and --node-rank reaches a launcher's node"));
}

}  // namespace

absl::StatusOr<int> ExecVerb(Invocation& invocation) {
  std::optional<int> node_rank;
  std::optional<int> rank;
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
                       {"rank", "R", "On that rank's node, with its variables.",
                        Into(rank, 0, INT32_MAX)},
                       {"no-tty", "",
                        "Give the command no terminal, even at one.",
                        Into(no_tty)}},
           .examples = {"muster exec 12 -- nvidia-smi",
                        "muster exec 12 --rank 3 -- bash"}}));
  ASSIGN_OR_RETURN(const int64_t id, invocation.TakeJobId(arguments));
  if (!arguments.operands.empty() || !arguments.command ||
      arguments.command->empty())
    return absl::InvalidArgumentError(absl::StrCat(
        "put the command after --, as in: muster exec ", id, " -- ",
        arguments.operands.empty() ? "bash" : ShellLine(arguments.operands)));
  v1::TunnelTarget target;
  target.set_job(id);
  if (rank && node_rank)
    return absl::InvalidArgumentError("give either --rank or --node-rank");
  target.set_node_rank(node_rank.value_or(0));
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
  if (rank) RETURN_IF_ERROR(ChooseRank(job, *rank, target));
  OnStopSignal([](int /*number*/) {});
  return Attach(client, target, IsAtTerminal() && !no_tty);
}

}  // namespace muster::cli
