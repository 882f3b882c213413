#include "cli/slurm/step.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <deque>
#include <numeric>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "agent/exec/task_output.h"
#include "cli/render/console.h"
#include "cli/slurm/mpi_programs.h"
#include "cli/slurm/step_plan.h"
#include "cli/slurm/task_process.h"
#include "cli/slurm/values.h"
#include "common/base/exit_codes.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/connection.h"

namespace muster::slurm {
namespace {

using agent::StepFiles;
using agent::TaskOutput;
using TaskCall = grpc::ClientReaderWriter<steps::v1::RunTaskRequest,
                                          steps::v1::RunTaskResponse>;

sigset_t ForwardedSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
    sigaddset(&signals, number);
  return signals;
}

// It is never destroyed, since its threads for input and signals never end.
class Step {
 public:
  Step(Flags flags, Allocation allocation)
      : flags_(std::move(flags)),
        allocation_(std::move(allocation)),
        files_(flags_.Get("open-mode", allocation_.batch.append() ? "a" : "t")
                   .starts_with('a')) {}

  absl::StatusOr<int> Run() {
    std::thread(&Step::ForwardSignals, this).detach();
    ASSIGN_OR_RETURN(const steps::v1::OpenStepRequest asked,
                     AskForStep(flags_, allocation_));
    ASSIGN_OR_RETURN(const absl::Duration limit,
                     ParseTimeLimit(flags_.Get("time", "0")));
    RETURN_IF_ERROR(CheckNeedsNoMpi(
        flags_, std::reduce(asked.tasks().begin(), asked.tasks().end())));
    // The room is held until this process exits.
    holder_ = Reach(0).OpenStep(holding_.get(), asked);
    steps::v1::OpenStepResponse step;
    if (!holder_->Read(&step))
      return At("Unable to create step for job " + GetEnv("MUSTER_JOB_ID"),
                FromGrpc(holder_->Finish()));
    ASSIGN_OR_RETURN(const std::vector<PlannedTask> planned,
                     PlanTasks(flags_, allocation_, asked, step));
    if (flags_.Has("pty")) return RunAtTerminal(planned);
    for (const PlannedTask& each : planned)
      RETURN_IF_ERROR(Prepare(each, std::ssize(planned)));
    ASSIGN_OR_RETURN(const int input, InputFd());
    for (size_t rank = 0; rank < planned.size(); ++rank) {
      steps::v1::RunTaskRequest first;
      *first.mutable_task() = planned[rank].task;
      tasks_[rank].stream =
          Reach(planned[rank].node).RunTask(tasks_[rank].call.get());
      tasks_[rank].stream->Write(first);
    }
    number_ = step.step();
    std::thread(&Step::PassInput, this, input).detach();
    if (limit > absl::ZeroDuration())
      std::thread(&Step::StopAfter, this, limit).detach();
    std::vector<std::thread> followers;
    followers.reserve(planned.size());
    for (size_t rank = 0; rank < planned.size(); ++rank)
      followers.emplace_back(&Step::Follow, this, rank, planned[rank].host);
    for (std::thread& follower : followers) follower.join();
    return std::ranges::max_element(tasks_, {}, &Remote::exit_status)
        ->exit_status;
  }

 private:
  struct Remote {
    TaskOutput output;
    TaskOutput error;
    std::unique_ptr<grpc::ClientContext> call = PatientCall();
    std::unique_ptr<TaskCall> stream;
    int exit_status = 0;
  };

  steps::v1::StepService::Stub& Reach(int node) {
    if (!stubs_.contains(node)) stubs_[node] = allocation_.Reach(node);
    return *stubs_[node];
  }

  absl::StatusOr<int> FdOf(const char* option, const PlannedTask& planned,
                           int fallback) {
    const std::string pattern = flags_.Get(option, "all");
    if (pattern == "all") return fallback;
    int only = 0;
    const bool names_task = absl::SimpleAtoi(pattern, &only);
    if (names_task && only == std::ssize(tasks_)) return fallback;
    return files_.Open(names_task || pattern == "none"
                           ? "/dev/null"
                           : FillPattern(pattern, planned.pattern_values));
  }

  absl::Status Prepare(const PlannedTask& planned, int64_t count) {
    ASSIGN_OR_RETURN(const int output, FdOf("output", planned, STDOUT_FILENO));
    ASSIGN_OR_RETURN(const int error,
                     FdOf("error", planned,
                          output == STDOUT_FILENO ? STDERR_FILENO : output));
    const auto width = static_cast<int>(absl::StrCat(count - 1).size());
    const std::string label =
        flags_.Has("label") ? absl::StrFormat("%*d: ", width, tasks_.size())
                            : "";
    const bool unbuffered =
        flags_.Has("unbuffered") || (count == 1 && label.empty());
    tasks_.push_back({{files_, output, label, unbuffered},
                      {files_, error, label, unbuffered}});
    return absl::OkStatus();
  }

  absl::StatusOr<int> InputFd() {
    const std::string source = flags_.Get("input", "all");
    if (int only = 0; absl::SimpleAtoi(source, &only)) only_reader_ = only;
    if (source == "all" || only_reader_) return STDIN_FILENO;
    ASSIGN_OR_RETURN(input_file_,
                     Open(source == "none" ? "/dev/null" : source, O_RDONLY));
    return input_file_.get();
  }

  void PassInput(int fd) {
    steps::v1::RunTaskRequest closing;
    closing.set_input_closed(true);
    const auto send = [&](const steps::v1::RunTaskRequest& request,
                          bool to_readers) {
      for (int rank = 0; rank < std::ssize(tasks_); ++rank) {
        if ((only_reader_.value_or(rank) == rank) == to_readers)
          tasks_[rank].stream->Write(request);
      }
    };
    send(closing, /*to_readers=*/false);
    std::array<char, 64 * kKiB> buffer;
    for (ssize_t count = 0;
         (count = read(fd, buffer.data(), buffer.size())) > 0;) {
      steps::v1::RunTaskRequest request;
      request.set_input(std::string_view(buffer.data(), count));
      send(request, /*to_readers=*/true);
    }
    send(closing, /*to_readers=*/true);
  }

  void Follow(size_t rank, const std::string& host) {
    Remote& task = tasks_[rank];
    steps::v1::RunTaskResponse response;
    while (!response.has_wait_status() && task.stream->Read(&response)) {
      if (!task.output.Add(response.output())) Signal(SIGPIPE);
      task.error.Add(response.error_output());
    }
    task.call->TryCancel();
    task.output.Flush();
    task.error.Flush();
    const int status = response.wait_status();
    task.exit_status =
        response.has_wait_status() ? ExitStatusOf(status) : kExitMusterFailed;
    if (task.exit_status == 0) return;
    std::string ending =
        absl::StrCat("Exited with exit code ", task.exit_status);
    if (WIFSIGNALED(status))
      ending = sigdescr_np(WTERMSIG(status)) == nullptr
                   ? "Signalled"
                   : sigdescr_np(WTERMSIG(status));
    cli::Note(absl::StrCat("srun: error: ", host, ": task ", rank, ": ",
                           response.has_wait_status()
                               ? ending
                               : "the connection to its node broke"));
    const std::string kills =
        flags_.Get("kill-on-bad-exit", GetEnv("SLURM_KILL_BAD_EXIT").empty()
                                           ? "0"
                                           : GetEnv("SLURM_KILL_BAD_EXIT"));
    if (kills != "0" || !response.has_wait_status()) Stop();
  }

  void Stop() {
    if (ending_.exchange(true)) return;
    Signal(SIGTERM);
    std::thread([this] {
      absl::SleepFor(absl::Seconds(30));
      Signal(SIGKILL);
    }).detach();
  }

  void Signal(int number) const {
    steps::v1::SignalRequest request;
    request.set_number(number);
    request.set_tasks(true);
    request.set_step(number_);
    SignalEverywhere(allocation_, request);
  }

  void StopAfter(absl::Duration limit) {
    absl::SleepFor(limit);
    cli::Note(absl::StrCat("srun: error: *** STEP ", GetEnv("MUSTER_JOB_ID"),
                           ".", number_.load(),
                           " CANCELLED DUE TO TIME LIMIT ***"));
    Stop();
  }

  void ForwardSignals() const {
    const sigset_t signals = ForwardedSignals();
    for (int number = 0; sigwait(&signals, &number) == 0;) {
      if (at_terminal_ != 0) {
        if (number == SIGTERM)
          kill(at_terminal_, number);  // The terminal sends it the others.
      } else if (number_ < 0) {
        std::_Exit(kExitBySignal + number);
      } else {
        Signal(number);
      }
    }
  }

  // The terminal is here, so the task is too.
  absl::StatusOr<int> RunAtTerminal(const std::vector<PlannedTask>& planned) {
    if (planned.size() > 1 ||
        allocation_.nodes[planned.front().node] != GetEnv("MUSTER_NODE"))
      return Refusal(
          "--pty takes one task, on the job's first node; add --ntasks=1, or "
          "use `muster exec ID --node-rank N -- bash`");
    ASSIGN_OR_RETURN(const agent::ExecRequest process,
                     PlanSlurmTask(planned.front().task));
    if (chdir(process.step->directory.c_str()) != 0)
      return ErrnoError("enter", process.step->directory);
    at_terminal_ =
        SpawnBeside(process.command, VariablesOf(process.step->environment));
    if (at_terminal_ < 0) return ErrnoError("execute", flags_.operands.front());
    int wait_status = 0;
    waitpid(at_terminal_, &wait_status, 0);
    return ExitStatusOf(wait_status);
  }

  const Flags flags_;
  const Allocation allocation_;
  std::map<int, std::unique_ptr<steps::v1::StepService::Stub>> stubs_;
  const std::unique_ptr<grpc::ClientContext> holding_ = PatientCall();
  std::unique_ptr<grpc::ClientReader<steps::v1::OpenStepResponse>> holder_;
  StepFiles files_;
  std::deque<Remote> tasks_;
  UniqueFd input_file_;
  std::optional<int> only_reader_;
  std::atomic<int> number_ = -1;  // Until the tasks have been sent.
  std::atomic<pid_t> at_terminal_ = 0;
  std::atomic<bool> ending_ = false;
};

}  // namespace

absl::StatusOr<int> RunStep(const Flags& flags) {
  const sigset_t signals = ForwardedSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  ASSIGN_OR_RETURN(Allocation allocation, Allocation::Find());
  return (new Step(flags, std::move(allocation)))->Run();
}

}  // namespace muster::slurm
