// muster-slurm: by the name that it is called, one of Slurm's commands.

#include <csignal>
#include <cstdlib>
#include <map>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "cli/render/console.h"
#include "cli/slurm/commands.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/status.h"

namespace muster::slurm {
namespace {

// For a node that has no `module` of its own.
absl::StatusOr<int> Module(Words words) {
  words.insert(words.begin(), "module");
  cli::Note(
      absl::StrCat("warning: ",
                   GetEnv("BASH_ENV").ends_with("/init/bash")
                       ? "this node's environment modules need #!/bin/bash"
                       : "this node has no environment modules",
                   ", so `", absl::StrJoin(words, " "), "` does nothing"));
  return EXIT_SUCCESS;
}

absl::StatusOr<int> Dispatch(const std::string& name, Words words) {
  const std::map<std::string, absl::StatusOr<int> (*)(Words)> commands = {
      {"salloc", Salloc},   {"sbatch", Sbatch},     {"srun", Srun},
      {"squeue", Squeue},   {"sacct", Sacct},       {"sinfo", Sinfo},
      {"scancel", Scancel}, {"scontrol", Scontrol}, {"module", Module},
      {"ml", Module}};
  if (commands.contains(name)) return commands.at(name)(std::move(words));
  const std::string verb = words.empty() ? "" : words.front();
  if (verb == "job") return RunJob();
  if (verb == "enter") return EnterJob({words.begin() + 1, words.end()});
  if (verb == "signal") return SignalJob({words.begin() + 1, words.end()});
  return Refusal(
      "this is not for use by hand; `muster slurm-path` prints the folder of "
      "sbatch and its kin");
}

int Main(const std::string& name, Words words) {
  std::signal(SIGPIPE, SIG_IGN);
  absl::InitializeLog();
  if (GetEnv("GRPC_VERBOSITY").empty())
    absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  const absl::StatusOr<int> result = Dispatch(name, std::move(words));
  if (result.ok()) return *result;
  if (cli::IsReaderGone(result.status())) return EXIT_SUCCESS;
  cli::Note(absl::StrCat(name, ": error: ", result.status().message()));
  const bool submits = name == "salloc" || name == "sbatch" || name == "srun";
  return submits && absl::StrContains(result.status().message(),
                                      "unrecognized option")
             ? 255
             : EXIT_FAILURE;
}

}  // namespace

absl::StatusOr<int> Answer(const std::string& text) {
  RETURN_IF_ERROR(cli::Print(text));
  return EXIT_SUCCESS;
}

absl::StatusOr<int> AnswerHelp(const Flags& flags, const std::string& usage,
                               const std::string& options) {
  // Programs read the version to learn which options they may use.
  if (flags.Has("version")) return Answer("slurm 22.05.8\n");
  return Answer(absl::StrCat("Usage: ", usage,
                             "\n\nMuster's stand-in for this command of Slurm. "
                             "It has these of its options:\n",
                             options, "\n"));
}

}  // namespace muster::slurm

int main(int argc, char** argv) {
  // Nothing is buffered, and threads may still wait for input.
  std::_Exit(muster::slurm::Main(muster::Path(argv[0]).filename(),
                                 {argv + 1, argv + argc}));
}
