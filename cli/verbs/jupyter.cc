#include <fcntl.h>
#include <sys/mman.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "cli/interactive/forwarder.h"
#include "cli/interactive/terminal.h"
#include "cli/render/job_text.h"
#include "cli/submit/follow.h"
#include "cli/submit/submit.h"
#include "cli/verbs/verbs.h"
#include "common/base/clock.h"
#include "common/base/process.h"
#include "common/base/units.h"

namespace muster::cli {
namespace {

// On the port that is reserved for the job.
constexpr char kStartJupyter[] =
    "for app in jupyter-lab jupyter-notebook jupyter-server; do "
    "PATH=${MUSTER_ENVIRONMENT_BIN:-$PATH} command -v $app >/dev/null && exec "
    "$app --no-browser --allow-root "
    "--ip=127.0.0.1 --port=${MUSTER_ADDRESSES##*:} --port-retries=0 \"$@\"; "
    "done; echo 'the environment has no Jupyter; install jupyterlab in it'; "
    "exit 127";

absl::StatusOr<int64_t> SubmitJupyter(const Invocation& invocation,
                                      const JobFlags& flags,
                                      const std::vector<std::string>& words) {
  JobRequest request;
  request.spec.set_name("jupyter");
  request.spec.set_ports(1);
  request.spec.set_no_requeue(true);  // Its link is for this attempt's port.
  for (const char* word : {"sh", "-c", kStartJupyter, "jupyter"})
    request.spec.add_command(word);
  request.spec.mutable_command()->Add(words.begin(), words.end());
  flags.ApplyTo(request);
  RETURN_IF_ERROR(Complete(request));
  ASSIGN_OR_RETURN(JobFiles files, SelectFiles(request));
  v1::JobSecrets::File& token =
      *request.spec.mutable_own_secrets()->add_files();
  token.set_name("Jupyter's token");
  token.set_content("JUPYTER_TOKEN=" + RandomHex(24));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const v1::Job job,
                   UploadAndSubmit(client, request.spec, std::move(files)));
  return job.id();
}

struct JupyterServer {
  int port = 0;
  std::string token;
};

// Only the job has its token, so only who may enter it gets that.
absl::StatusOr<JupyterServer> AskJobForServer(const Client& client,
                                              int64_t id) {
  v1::TunnelTarget target;
  target.set_job(id);
  for (const char* word :
       {"sh", "-c",
        R"(printf '%s %s' "${MUSTER_ADDRESSES##*:}" "$JUPYTER_TOKEN")"})
    target.add_command(word);
  const UniqueFd answer(memfd_create("answer", MFD_CLOEXEC));
  RETURN_IF_ERROR(client
                      .Tunnel(target, {.output_fd = answer.get(),
                                       .error_fd = STDERR_FILENO})
                      .status());
  ASSIGN_OR_RETURN(const std::string text,
                   ReadAt(answer.get(), 0, kKiB, "the answer"));
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, ' ');
  const absl::StatusOr<int64_t> port = ParseInteger(parts.first, 1, 65535);
  if (!port.ok() || parts.second.empty())
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", id, " was not started by `muster jupyter`; `muster forward ",
        id, " PORT` reaches any port of it"));
  return JupyterServer{static_cast<int>(*port), Printable(parts.second)};
}

// Returns the job if it ends first.
absl::StatusOr<std::optional<v1::Job>> AwaitPort(
    const Client& client, const v1::TunnelTarget& target) {
  ASSIGN_OR_RETURN(const UniqueFd nothing, Open("/dev/null", O_RDWR));
  while (true) {
    if (const auto end = client.Tunnel(target, {nothing.get(), nothing.get()});
        end.ok() && end->failure().empty())
      return std::nullopt;
    if (const absl::StatusOr<v1::Job> job = client.AwaitEnd(
            target.job(), SteadyNow() + absl::Milliseconds(500));
        !absl::IsDeadlineExceeded(job.status()))
      return job;
  }
}

// A job that has failed at once says why.
absl::StatusOr<int> ExplainEarlyEnd(const Client& client, const v1::Job& job) {
  ASSIGN_OR_RETURN(const v1::ExplainJobResponse explanation,
                   client.Explain(job.id()));
  RETURN_IF_ERROR(WriteAll(STDERR_FILENO, RenderExplanation(explanation),
                           "standard error"));
  return job.exit_code() == 0 ? kExitFailure : job.exit_code();
}

}  // namespace

absl::StatusOr<int> JupyterVerb(Invocation& invocation) {
  JobFlags flags;
  std::optional<int> local_port;
  std::vector<Option> options = flags.Options(
      /*except=*/{"nodes", "ddp", "mpi", "procs-per-node", "tensorflow",
                  "ports", "array", "every", "time-zone", "hang-timeout"});
  options.push_back({"local-port", "P", "The link's port. Default: a free one.",
                     Into(local_port, 0, 65535)});
  ASSIGN_OR_RETURN(
      Arguments arguments,
      invocation.Parse(
          {.usages = {"[OPTIONS] [-- JUPYTER'S OPTIONS...]", "ID"},
           .summary = "Starts your environment's Jupyter in a new job, prints "
                      "its link, and serves that until Ctrl-C. The job runs "
                      "on; with its ID, the link is served again.",
           .options = std::move(options),
           .examples = {"muster jupyter --gpus 1 --time-limit 8h",
                        "muster jupyter 12"}}));
  int64_t id = 0;
  if (arguments.operands.empty()) {
    ASSIGN_OR_RETURN(
        id,
        SubmitJupyter(invocation, flags,
                      arguments.command.value_or(std::vector<std::string>())));
  } else if (flags.empty()) {
    ASSIGN_OR_RETURN(id, invocation.JobId(arguments));
  } else {
    return absl::InvalidArgumentError(
        "give either a job's options, for a new Jupyter, or the ID of one that "
        "runs");
  }
  OnStopSignal([id](int /*number*/) {
    Note(absl::StrCat("Job ", id, " goes on. `muster jupyter ", id,
                      "` serves its link again, and `muster cancel ", id,
                      "` ends it."));
  });
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(v1::Job job, arguments.operands.empty()
                                    ? AwaitRunning(client, id)
                                    : RequireRunning(client, id));
  const absl::StatusOr<JupyterServer> server = AskJobForServer(client, id);
  if (!server.ok() && arguments.operands.empty()) {
    const absl::StatusOr<v1::Job> ended =
        client.AwaitEnd(id, SteadyNow() + absl::Seconds(5));
    if (ended.ok()) return ExplainEarlyEnd(client, *ended);
  }
  RETURN_IF_ERROR(server.status());
  v1::TunnelTarget target;
  target.set_job(id);
  target.set_port(server->port);
  ASSIGN_OR_RETURN(const std::optional<v1::Job> ended,
                   AwaitPort(client, target));
  if (ended) return ExplainEarlyEnd(client, *ended);
  ASSIGN_OR_RETURN(Forwarder forwarder,
                   Forwarder::Listen(client, job, target, local_port));
  Note(absl::StrCat("Jupyter is job ", id, ", on [",
                    DescribeTask(job.attempts().rbegin()->tasks(0)),
                    "]. This link works until Ctrl-C:"));
  RETURN_IF_ERROR(Print(absl::StrCat("http://127.0.0.1:", forwarder.port(),
                                     "/?token=", server->token, "\n")));
  ASSIGN_OR_RETURN(job, std::move(forwarder).ServeUntilEnd(client, target));
  Note(DescribeEnding(job));
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
