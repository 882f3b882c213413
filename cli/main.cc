// muster: finds the verb, runs it, and turns its result into an exit status.

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/verbs/verbs.h"
#include "common/base/file.h"
#include "common/base/process.h"

namespace muster::cli {
namespace {

struct Verb {
  std::string_view name;
  std::string_view summary;
  absl::StatusOr<int> (*run)(Invocation&);
};

constexpr std::array<Verb, 56> kVerbs = {{
    {"up", "Start a cluster on this machine", UpVerb},
    {"down", "Stop it, and its jobs", DownVerb},
    {"run", "Submit a job and follow its output", RunVerb},
    {"submit", "Submit a job and print its id", SubmitVerb},
    {"train", "Train an image classifier as a job", TrainVerb},
    {"sweep", "Search over a job's parameters", SweepVerb},
    {"pipeline", "Submit jobs that feed each other", PipelineVerb},
    {"shell", "Open a terminal in a new job", ShellVerb},
    {"attach", "Return to a shell's terminal", AttachVerb},
    {"ssh", "Enter a running job with OpenSSH", SshVerb},
    {"ssh-config", "Let editors, scp, rsync and git reach your jobs",
     SshConfigVerb},
    {"jupyter", "Start Jupyter in a new job, and print its link", JupyterVerb},
    {"exec", "Run a command in a running job", ExecVerb},
    {"forward", "Reach a port of a running job", ForwardVerb},
    {"jobs", "List jobs", JobsVerb},
    {"show", "Show one job", ShowVerb},
    {"logs", "Print or follow a job's output", LogsVerb},
    {"why", "Say why a job waits, or why it ended", WhyVerb},
    {"stacks", "Show where each rank of a job is", StacksVerb},
    {"web", "Open the web page, signed in", WebVerb},
    {"wait", "Wait for jobs to end", WaitVerb},
    {"cancel", "Cancel jobs", CancelVerb},
    {"change", "Change a queued job; tag, rename or pin any job", ChangeVerb},
    {"hold", "Keep jobs from starting", HoldVerb},
    {"release", "Let held jobs start", ReleaseVerb},
    {"rerun", "Run a job again, or resume it, with other options", RerunVerb},
    {"metrics", "Show a job's metrics, and draw their curves", MetricsVerb},
    {"runs", "List the MLflow runs of a job", RunsVerb},
    {"compare", "Put jobs' parameters and metrics side by side", CompareVerb},
    {"diff", "Show what differs between two jobs", DiffVerb},
    {"experiments", "List the experiments", ExperimentsVerb},
    {"ls", "List a job's files", LsVerb},
    {"get", "Download a job's files", GetVerb},
    {"data", "Add, list, fetch and remove data sets", DataVerb},
    {"storage", "Show who stores what", StorageVerb},
    {"remove", "Delete ended jobs' files, logs and metrics", RemoveVerb},
    {"nodes", "List, label, drain and resume the nodes", NodesVerb},
    {"queues", "List and set the queues and their guarantees", QueuesVerb},
    {"pools", "Start nodes when jobs wait, and delete them when idle",
     PoolsVerb},
    {"usage", "Add up GPU hours and cost", UsageVerb},
    {"init", "Make this machine the head of a team's cluster", InitVerb},
    {"join", "Make this machine a node of it", JoinVerb},
    {"login", "Sign in to it", LoginVerb},
    {"clusters", "List the clusters that you know, and choose one",
     ClustersVerb},
    {"service", "Start, stop and restart this machine's daemons", ServiceVerb},
    {"users", "Add, list and remove users, and set their limits", UsersVerb},
    {"tokens", "Make, list and revoke tokens", TokensVerb},
    {"secrets", "Store values that only your jobs see", SecretsVerb},
    {"audit", "List who changed what", AuditVerb},
    {"doctor", "Check the cluster, and say what to mend", DoctorVerb},
    {"simulate", "Replay a trace or the cluster's history", SimulateVerb},
    {"slurm-path", "Print the folder of sbatch, srun and their kin",
     SlurmPathVerb},
    {"gc", "Delete the stored files that nothing uses", GcVerb},
    {"backup", "Copy the running scheduler's state into a folder", BackupVerb},
    {"restore", "Put a backup in place", RestoreVerb},
    {"completion", "Print the completion script of a shell", CompletionVerb},
}};

std::string Overview() {
  std::string text =
      "Usage: muster VERB [OPTIONS]\n\nMuster runs training jobs on your own "
      "GPU machines.\n\nVerbs:\n";
  for (const Verb& verb : kVerbs)
    absl::StrAppendFormat(&text, "  %-11s  %s\n", verb.name, verb.summary);
  return text +
         "\nExamples:\n  muster up\n  muster run --gpus 2 --ddp -- python "
         "train.py\n\n`muster VERB --help` tells more.\n";
}

absl::StatusOr<int> Dispatch(std::vector<std::string> words) {
  if (words.empty()) {
    WriteAll(STDERR_FILENO, Overview(), "standard error").IgnoreError();
    return kExitUsage;
  }
  if (words[0] == "help" && words.size() > 1) words = {words[1], "--help"};
  const std::string name = words[0];
  if (name == "help" || name == "--help" || name == "-h")
    return Finish(Overview());
  if (name == "--version") return Finish("muster " MUSTER_VERSION "\n");
  if (name == kCompletionFlag) {
    std::string names;
    for (const Verb& verb : kVerbs) absl::StrAppend(&names, verb.name, "\n");
    return Finish(names);
  }
  if (name.starts_with('-'))
    return absl::InvalidArgumentError(absl::StrCat(
        "put the verb before ", name, "; `muster --help` lists the verbs"));

  if (name == "drain")
    return absl::InvalidArgumentError(
        "to drain a node: muster nodes drain NAME");
  if (name == "resume")
    return absl::InvalidArgumentError(
        "to resume a held job: muster release ID; an ended one: muster rerun "
        "ID --resume; a node: muster nodes resume NAME");
  const auto* verb = std::ranges::find(kVerbs, name, &Verb::name);
  if (verb == kVerbs.end()) {
    std::vector<std::string> names;
    names.reserve(kVerbs.size());
    for (const Verb& known : kVerbs) names.emplace_back(known.name);
    const std::string nearest = Nearest(name, names);
    return absl::InvalidArgumentError(
        absl::StrCat("unknown verb '", name, "'; ",
                     nearest.empty() ? "`muster --help` lists them"
                                     : "did you mean '" + nearest + "'?"));
  }
  Invocation invocation(name, {words.begin() + 1, words.end()});
  return verb->run(invocation);
}

int Main(std::vector<std::string> words) {
  std::signal(SIGPIPE, SIG_IGN);
  // gRPC's own log lines would only repeat our errors, in worse words.
  absl::InitializeLog();
  if (GetEnv("GRPC_VERBOSITY").empty())
    absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);

  const absl::StatusOr<int> result = Dispatch(std::move(words));
  if (result.ok()) return *result;
  if (IsReaderGone(result.status())) return EXIT_SUCCESS;
  Note(absl::StrCat("muster: ", result.status().message()));
  return absl::IsInvalidArgument(result.status()) ? kExitUsage : kExitFailure;
}

}  // namespace
}  // namespace muster::cli

int main(int argc, char** argv) {
  // Nothing is buffered, and gRPC's shutdown would only cost time.
  std::_Exit(muster::cli::Main({argv + 1, argv + argc}));
}
