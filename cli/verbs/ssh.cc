// `ssh` and `ssh-config`, which have OpenSSH run `muster ssh --stdio` to reach
// a job.

#include <unistd.h>

#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "cli/interactive/terminal.h"
#include "cli/submit/follow.h"
#include "cli/verbs/verbs.h"
#include "common/base/job_bounds.h"
#include "common/base/process.h"

namespace muster::cli {
namespace {

constexpr char kHostPrefix[] = "muster-";

// It reaches the cluster of this command, also from an editor that has none of
// this shell's variables. The token stays out of it.
std::string ProxyCommand(const Settings& flags, int node_rank) {
  std::vector<std::string> words;
  for (const char* name : {"MUSTER_HOME", "XDG_CONFIG_HOME"}) {
    if (const std::string value = GetEnv(name); !value.empty())
      words.push_back(absl::StrCat(name, "=", Absolute(value).native()));
  }
  if (!words.empty()) words.insert(words.begin(), "env");
  words.insert(words.end(), {ProgramDirectory() / "muster", "ssh", "--stdio"});
  const auto pass = [&](const std::string& flag, const std::string& given,
                        const char* variable) {
    const std::string value = given.empty() ? GetEnv(variable) : given;
    if (!value.empty())
      words.insert(
          words.end(),
          {flag, flag == "--ca-file" ? Absolute(value).native() : value});
  };
  pass("--cluster", flags.name, "MUSTER_CLUSTER");
  pass("--address", flags.address, "MUSTER_ADDRESS");
  pass("--ca-file", flags.ca_file, "MUSTER_CA_FILE");
  if (node_rank > 0)
    words.insert(words.end(), {"--node-rank", absl::StrCat(node_rank)});
  return absl::StrReplaceAll(ShellLine(words), {{"%", "%%"}}) + " '%n'";
}

// The scheduler vouches for both ends, so there are no keys to check.
std::vector<std::string> SshSettings(const Settings& flags, int node_rank) {
  return {"ProxyCommand " + ProxyCommand(flags, node_rank),
          "StrictHostKeyChecking no", "UserKnownHostsFile /dev/null",
          "LogLevel ERROR",
          // A host's name may stand for another job or node the next time.
          "ControlPath none"};
}

absl::StatusOr<int> RelayForSsh(const Invocation& invocation,
                                std::string_view host, int node_rank) {
  ASSIGN_OR_RETURN(const int64_t id,
                   invocation.ResolveJob(absl::StripPrefix(host, kHostPrefix)));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  RETURN_IF_ERROR(RequireRunning(client, id).status());
  v1::TunnelTarget target;
  target.set_job(id);
  target.set_node_rank(node_rank);
  target.set_ssh(true);
  return Attach(client, target, /*with_terminal=*/false);
}

}  // namespace

absl::StatusOr<int> SshVerb(Invocation& invocation) {
  int node_rank = 0;
  bool stdio = false;
  ASSIGN_OR_RETURN(
      Arguments arguments,
      invocation.Parse(
          {.usages = {"ID [OPTIONS] [-- COMMAND...]"},
           .summary = "Opens a shell, or runs the command, in a running job of "
                      "yours with OpenSSH. For an editor, scp, rsync and git, "
                      "see `muster ssh-config`.",
           .options = {{"node-rank", "N", "On which of its nodes. Default: 0.",
                        Into(node_rank, 0, kMaxNodes)},
                       {"stdio", "",
                        "Be the ProxyCommand of the host muster-ID, which is "
                        "then the operand.",
                        Into(stdio)}},
           .examples = {"muster ssh 12", "muster ssh last -- nvidia-smi"}}));
  if (stdio && arguments.operands.size() == 1)
    return RelayForSsh(invocation, arguments.operands.front(), node_rank);
  const std::vector<std::string> command =
      std::exchange(arguments.command, std::nullopt)
          .value_or(std::vector<std::string>());
  ASSIGN_OR_RETURN(const int64_t id, invocation.JobId(arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  RETURN_IF_ERROR(RequireRunning(client, id).status());
  std::vector<std::string> words = {"ssh"};
  for (std::string& setting : SshSettings(invocation.flags(), node_rank))
    words.insert(words.end(), {"-o", std::move(setting)});
  words.insert(words.end(), {"--", absl::StrCat(kHostPrefix, id)});
  // As with ssh itself, one word is a line for the shell.
  if (!command.empty())
    words.push_back(command.size() == 1 ? command.front() : ShellLine(command));
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  if (const std::string& token = invocation.flags().token; !token.empty())
    setenv("MUSTER_TOKEN", token.c_str(), /*replace=*/1);
  execvp("ssh", argv.data());
  return absl::FailedPreconditionError(absl::StrCat(
      ErrnoError("run", "ssh").message(),
      "; install OpenSSH's client, or use `muster exec ", id, " -- bash`"));
}

absl::StatusOr<int> SshConfigVerb(Invocation& invocation) {
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[OPTIONS]"},
           .summary = "Prints the lines for ~/.ssh/config that make the host "
                      "muster-ID your job ID, for ssh, scp, rsync, git and "
                      "editors. muster-last and muster-NAME work too.",
           .examples = {"muster ssh-config >> ~/.ssh/config"}}));
  RETURN_IF_ERROR(invocation.AtMost(0, arguments));
  std::string lines = absl::StrCat("\nHost ", kHostPrefix, "*\n");
  for (const std::string& setting : SshSettings(invocation.flags(), 0))
    absl::StrAppend(&lines, "  ", setting, "\n");
  return Finish(lines);
}

}  // namespace muster::cli
