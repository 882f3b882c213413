#include "agent/exec/remote_shell.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <memory>
#include <optional>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "agent/exec/job_nodes.h"
#include "agent/exec/node_variables.h"
#include "agent/exec/remote_command.h"
#include "agent/exec/task_output.h"
#include "agent/exec/task_process.h"
#include "common/base/account.h"
#include "common/base/exit_codes.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

constexpr int kExitNoConnection = 255;  // As in OpenSSH.
constexpr int kNoStep = -1;

// One command on one node.
class RemoteTask {
 public:
  RemoteTask(const JobNodes& job, const RemoteCommand& command,
             const RemoteCommand::Part& part, StepFiles& files)
      : host_(part.host),
        output_(files, STDOUT_FILENO, command.labels_output ? host_ + ": " : "",
                command.passes_input),
        error_(files, STDERR_FILENO, command.labels_output ? host_ + ": " : "",
               command.passes_input),
        job_(job) {
    steps::v1::Task& task = *first_.mutable_task();
    task.set_step(kNoStep);
    task.set_is_line(true);
    task.add_command(part.line);
    for (const std::string& entry : EntriesOf(OwnVariables()))
      task.add_environment(entry);
  }

  // Returns its exit status.
  int Run(bool passes_input) {
    auto reached = job_.AwaitNode(*job_.RankOf(host_));
    if (!reached.ok()) {
      error_.Add(absl::StrCat("ssh: ", reached.status().message(), "\n"));
      return kExitNoConnection;
    }
    stub_ = *std::move(reached);
    {
      const absl::MutexLock lock(writing_);
      stream_ = stub_->RunTask(call_.get());
      stream_->Write(first_);
    }
    std::thread(&RemoteTask::PassInput, this, passes_input).detach();
    steps::v1::RunTaskResponse response;
    while (!response.has_wait_status() && stream_->Read(&response)) {
      if (!output_.Add(response.output())) Signal(SIGPIPE);
      error_.Add(response.error_output());
    }
    call_->TryCancel();
    if (!response.has_wait_status())
      error_.Add(absl::StrCat("ssh: the connection to ", host_, " broke\n"));
    output_.Flush();
    error_.Flush();
    return response.has_wait_status() ? ExitStatusOf(response.wait_status())
                                      : kExitNoConnection;
  }

  void Signal(int number) {
    steps::v1::RunTaskRequest request;
    request.set_signal(number);
    // Its input is stuck, so there is no way to ask it.
    if (!writing_.try_lock()) return call_->TryCancel();
    if (stream_ == nullptr) std::_Exit(kExitBySignal + number);
    stream_->Write(request);
    writing_.unlock();
  }

 private:
  void PassInput(bool has_any) {
    std::array<char, 64 * kKiB> buffer;
    for (bool closed = false; !closed;) {
      const ssize_t count =
          has_any ? read(STDIN_FILENO, buffer.data(), buffer.size()) : 0;
      steps::v1::RunTaskRequest request;
      closed = count <= 0;
      request.set_input_closed(closed);
      if (!closed) request.set_input(std::string_view(buffer.data(), count));
      const absl::MutexLock lock(writing_);
      if (!stream_->Write(request)) return;
    }
  }

  const std::string host_;
  TaskOutput output_;
  TaskOutput error_;
  const JobNodes& job_;
  std::unique_ptr<steps::v1::StepService::Stub> stub_;
  const std::unique_ptr<grpc::ClientContext> call_ = PatientCall();
  steps::v1::RunTaskRequest first_;
  absl::Mutex writing_;
  std::unique_ptr<grpc::ClientReaderWriter<steps::v1::RunTaskRequest,
                                           steps::v1::RunTaskResponse>>
      stream_;
};

int RunOnNodes(const JobNodes& job, const RemoteCommand& command) {
  // Threads use these until the process exits.
  auto& files = *new StepFiles(/*appends=*/false);
  auto& tasks = *new std::deque<RemoteTask>;
  auto& making = *new absl::Mutex;
  making.lock();
  // Were this to die of the job's SIGTERM, its tasks would have no grace.
  OnSignals({SIGHUP, SIGINT, SIGTERM}, [&](int number) {
    const absl::MutexLock lock(making);
    for (RemoteTask& task : tasks) task.Signal(number);
  });
  for (const RemoteCommand::Part& part : command.parts)
    tasks.emplace_back(job, command, part, files);
  making.unlock();
  std::vector<int> statuses(tasks.size());
  std::vector<std::thread> threads;
  threads.reserve(tasks.size());
  for (size_t i = 0; i < tasks.size(); ++i)
    threads.emplace_back(
        [&, i] { statuses[i] = tasks[i].Run(command.passes_input); });
  for (std::thread& thread : threads) thread.join();
  return command.keeps_status ? std::ranges::max(statuses) : 0;
}

absl::Status BecomeRealProgram(const char* name,
                               std::vector<std::string> words) {
  std::vector<char*> argv = {const_cast<char*>(name)};
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  std::signal(SIGPIPE, SIG_DFL);
  for (const std::string_view folder : absl::StrSplit(GetEnv("PATH"), ':')) {
    // Any Muster's stand-in would hand it back.
    if (!folder.ends_with(kRemoteShellFolder))
      execv((Path(folder) / name).c_str(), argv.data());
  }
  return absl::NotFoundError(absl::StrCat(
      "Muster's stand-in only runs a command on the job's nodes, which are ",
      GetEnv("MUSTER_NODES"), "; for anything else, install the real ", name));
}

absl::StatusOr<int> RunOrPassOn(const char* name,
                                const std::vector<std::string>& words,
                                const std::optional<RemoteCommand>& command) {
  const absl::StatusOr<JobNodes> job = JobNodes::Find();
  if (!command || !job.ok() ||
      !std::ranges::all_of(command->parts,
                           [&](const RemoteCommand::Part& part) {
                             return job->RankOf(part.host).has_value();
                           }))
    return BecomeRealProgram(name, words);
  return RunOnNodes(*job, *command);
}

}  // namespace

absl::StatusOr<int> Ssh(const std::vector<std::string>& words) {
  return RunOrPassOn("ssh", words, ReadSshLine(words, CurrentAccount().name));
}

absl::StatusOr<int> Pdsh(const std::vector<std::string>& words) {
  return RunOrPassOn("pdsh", words, ReadPdshLine(words, CurrentAccount().name));
}

}  // namespace muster::agent
