// What runs inside a Slurm script's job. On each node it serves steps; on the
// first it also runs the script.

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "agent/exec/step_server.h"
#include "cli/slurm/allocation.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/inheritance.h"
#include "cli/slurm/shape.h"
#include "cli/slurm/task_process.h"
#include "cli/slurm/values.h"
#include "common/base/clock.h"
#include "common/base/exit_codes.h"
#include "common/base/job_bounds.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/connection.h"

namespace muster::slurm {
namespace {

using agent::StepServer;

// As it is now, since `scontrol update` may have changed it.
absl::Duration TimeLimit() {
  double seconds = 0;
  return absl::SimpleAtod(
             ReadFile(Path(GetEnv("MUSTER_TASK_DIR")) / kTimeLimitFile, kKiB)
                 .value_or(GetEnv("MUSTER_TIME_LIMIT")),
             &seconds) &&
                 seconds > 0
             ? absl::Seconds(seconds)
             : absl::InfiniteDuration();
}

constexpr absl::Duration kMirrorInterval = absl::Milliseconds(200);
constexpr absl::Duration kSrunTimeout = absl::Minutes(1);

// The script's files. What it writes there is copied to the job's log, for
// `muster logs` and `muster why`.
class ScriptFiles {
 public:
  absl::Status Open(const Allocation& allocation) {
    const steps::v1::Batch& batch = allocation.batch;
    const std::map<char, std::string> values = allocation.PatternValues();
    const bool appends = batch.append();
    const std::string output = FillPattern(batch.output(), values);
    const std::string error = FillPattern(batch.error(), values);
    ASSIGN_OR_RETURN(
        input_, muster::Open(FillPattern(batch.input(), values), O_RDONLY));
    RETURN_IF_ERROR(Add(output, appends));
    return error == output ? absl::OkStatus() : Add(error, appends);
  }

  void Redirect(SpawnOptions& options) const {
    options.input_fd = input_.get();
    options.output_fd = files_.front().writer.get();
    options.error_fd = files_.back().writer.get();
  }

  void SayStopped(absl::Duration after) const {
    const bool timed_out = after >= TimeLimit() - absl::Seconds(1);
    WriteAll(
        files_.back().writer.get(),
        absl::StrCat("slurmstepd: error: *** JOB ", GetEnv("MUSTER_JOB_ID"),
                     " ON ", GetEnv("MUSTER_NODE"), " CANCELLED AT ",
                     DateAndTime(absl::Now()),
                     timed_out ? " DUE TO TIME LIMIT" : "", " ***\n"),
        "the output")
        .IgnoreError();
  }

  void Mirror() {
    for (File& file : files_) {
      for (const int64_t end = SizeOrZero(file.path); file.mirrored < end;) {
        const std::string bytes =
            ReadAt(file.reader.get(), file.mirrored, kMiB, file.path)
                .value_or("");
        if (bytes.empty() || !WriteAll(STDOUT_FILENO, bytes, "the log").ok())
          break;
        file.mirrored += std::ssize(bytes);
      }
    }
  }

 private:
  struct File {
    Path path;
    UniqueFd writer;
    UniqueFd reader;
    int64_t mirrored = 0;
  };

  absl::Status Add(const Path& path, bool appends) {
    absl::StatusOr<UniqueFd> writer = muster::Open(
        path, O_WRONLY | O_CREAT | O_APPEND | (appends ? 0 : O_TRUNC), 0666);
    if (!writer.ok())
      return Refusal(
          writer.status().message(),
          "; make its folder before you submit, or change --output or --error");
    files_.push_back({path, *std::move(writer),
                      OpenRegularFile(path).value_or(UniqueFd()),
                      SizeOrZero(path)});
    return absl::OkStatus();
  }

  UniqueFd input_;
  std::vector<File> files_;
};

// Where the script, or salloc's command, starts. Empty for the job's folder.
absl::StatusOr<std::string> ImagesDirectory() {
  std::string directory = Allocation::Recorded("image_directory");
  if (directory.empty() || IsDirectory(directory)) return directory;
  return Refusal("--container-workdir: the image has no folder ", directory,
                 "; mount one there with --container-mounts");
}

absl::StatusOr<int> RunScript(const Allocation& allocation,
                              StepServer& server) {
  const absl::Time started = SteadyNow();
  ScriptFiles files;
  RETURN_IF_ERROR(files.Open(allocation));
  SpawnOptions options = {
      .program = allocation.script,
      .argv = {allocation.script},
      .environment = EntriesOf(allocation.ScriptVariables())};
  options.argv.insert(options.argv.end(), allocation.batch.arguments().begin(),
                      allocation.batch.arguments().end());
  ASSIGN_OR_RETURN(options.directory, ImagesDirectory());
  files.Redirect(options);
  const steps::v1::Inheritance& inherited = allocation.batch.inheritance();
  if (inherited.has_umask()) options.umask = inherited.umask();
  options.limits.emplace(inherited.limits().begin(), inherited.limits().end());
  const pid_t pid = Spawn(options);
  if (pid < 0)
    return Refusal(ErrnoError("execute", "the script").message(),
                   "; check the interpreter on its #! line");
  server.SetScript(pid);
  absl::Notification ended;
  std::thread mirror([&] {
    while (!ended.WaitForNotificationWithTimeout(kMirrorInterval))
      files.Mirror();
  });
  int wait_status = 0;
  waitpid(pid, &wait_status, 0);
  server.SetScript(0);
  ended.Notify();
  mirror.join();
  // Its SIGTERM may have come a moment before ours.
  if (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGTERM)
    absl::SleepFor(kMirrorInterval);
  if (server.IsStopping()) files.SayStopped(SteadyNow() - started);
  server.End(ExitStatusOf(wait_status));
  const int status = server.AwaitEnd();
  files.Mirror();
  return status;
}

void WarnBeforeTheLimit(const Allocation& allocation) {
  const steps::v1::Batch& batch = allocation.batch;
  if (batch.warning_signal() == 0) return;
  // However short the limit, the script gets a moment to set its trap.
  const absl::Time start = SteadyNow();
  for (absl::Duration left = absl::Seconds(1); left > absl::ZeroDuration();
       left = TimeLimit() - absl::Seconds(batch.warning_seconds()) -
              (SteadyNow() - start))
    absl::SleepFor(std::min(left, absl::Seconds(1)));
  steps::v1::SignalRequest request;
  request.set_number(batch.warning_signal());
  request.set_script(batch.warns_script());
  request.set_tasks(!batch.warns_script());
  SignalEverywhere(allocation, request);
}

absl::StatusOr<int> RunVisitor(const Allocation& allocation,
                               const Words& argv) {
  Variables variables = allocation.ScriptVariables();
  if (const std::string terminal = GetEnv("TERM"); !terminal.empty())
    variables["TERM"] = terminal;
  ASSIGN_OR_RETURN(const std::string directory, ImagesDirectory());
  if (!directory.empty() && chdir(directory.c_str()) != 0)
    return ErrnoError("enter", directory);
  // srun passes its own on to its tasks.
  for (const auto& [resource, soft] : allocation.batch.inheritance().limits())
    SetSoftLimit(resource, soft);
  const pid_t pid = SpawnBeside(argv, variables);
  if (pid < 0) return ErrnoError("execute", argv.front());
  // Both get the terminal's signals and the hang-up, and it is the visitor's to
  // react.
  for (const int number : {SIGHUP, SIGINT, SIGQUIT})
    std::signal(number, SIG_IGN);
  int wait_status = 0;
  waitpid(pid, &wait_status, 0);
  return ExitStatusOf(wait_status);
}

}  // namespace

absl::StatusOr<int> RunJob() {
  // Both are used by threads that outlive this call, until the process exits.
  ASSIGN_OR_RETURN(Allocation found, Allocation::Find());
  const Allocation& allocation = *new Allocation(std::move(found));
  StepServer& server =
      *new StepServer(agent::TaskDirectory(GetEnv("MUSTER_TASK_DIR")),
                      {allocation.batch.cpus_per_node(),
                       Spread(allocation.batch.gpus(), allocation.size())},
                      PlanSlurmTask);
  agent::OnSignals({SIGTERM}, [&](int /*number*/) { server.BeginStopping(); });
  RETURN_IF_ERROR(server.Listen(allocation.addresses[allocation.own_rank],
                                allocation.batch));
  if (allocation.own_rank > 0) return server.AwaitEnd();

  std::thread(WarnBeforeTheLimit, std::cref(allocation)).detach();
  if (!allocation.batch.has_script()) {
    std::thread([&] {
      absl::SleepFor(kSrunTimeout);
      if (!server.WasEntered()) server.End(kExitMusterFailed);
    }).detach();
  }
  ASSIGN_OR_RETURN(const int status, allocation.batch.has_script()
                                         ? RunScript(allocation, server)
                                         : server.AwaitEnd());
  if (status == 0 && !server.IsStopping())
    RETURN_IF_ERROR(allocation.FinishOthers());
  return status;
}

absl::StatusOr<int> EnterJob(const Words& argv) {
  if (argv.empty()) return Refusal("usage: muster-slurm enter COMMAND...");
  ASSIGN_OR_RETURN(const Allocation allocation, Allocation::Find());
  steps::v1::EnterResponse entered;
  RETURN_IF_ERROR(
      FromGrpc(allocation.Reach(0)->Enter(PatientCall().get(), {}, &entered)));
  const absl::StatusOr<int> status = RunVisitor(allocation, argv);
  RETURN_IF_ERROR(allocation.Finish(0, status.value_or(EXIT_FAILURE)));
  return status;
}

absl::StatusOr<int> SignalJob(const Words& words) {
  if (words.size() != 2)
    return Refusal("usage: muster-slurm signal NUMBER script|tasks|all|STEP");
  ASSIGN_OR_RETURN(const Allocation allocation, Allocation::Find());
  ASSIGN_OR_RETURN(const int number, ParseSignal(words[0]));
  steps::v1::SignalRequest request;
  request.set_number(number);
  request.set_script(words[1] == "script" || words[1] == "all");
  request.set_tasks(words[1] != "script");
  if (int step = 0; absl::SimpleAtoi(words[1], &step)) request.set_step(step);
  SignalEverywhere(allocation, request);
  return EXIT_SUCCESS;
}

}  // namespace muster::slurm
