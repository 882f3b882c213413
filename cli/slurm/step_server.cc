#include "cli/slurm/step_server.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "cli/slurm/shape.h"
#include "cli/slurm/task_process.h"
#include "common/base/exit_codes.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/connection.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server_builder.h"

namespace muster::slurm {
namespace {

using TaskStream = grpc::ServerReaderWriter<steps::v1::RunTaskResponse,
                                            steps::v1::RunTaskRequest>;

// No descriptor tells of a cancelled call, or of an exit while a child keeps
// the pipes open.
constexpr int kLookIntervalMs = 50;
constexpr int kMostLastReads = 64;

std::string ReadSome(UniqueFd& fd) {
  std::array<char, 64 * kKiB> buffer;
  const ssize_t count =
      fd.valid() ? read(fd.get(), buffer.data(), buffer.size()) : 0;
  if (count == 0 || (count < 0 && errno != EAGAIN)) fd.Close();
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
}

// Returns whether there was any.
bool PassOutput(TaskProcess& process, TaskStream& stream) {
  steps::v1::RunTaskResponse response;
  response.set_output(ReadSome(process.output));
  response.set_error_output(ReadSome(process.error));
  return (!response.output().empty() || !response.error_output().empty()) &&
         stream.Write(response);
}

void PassInput(TaskStream& stream, UniqueFd input) {
  for (steps::v1::RunTaskRequest request; stream.Read(&request);) {
    if (!WriteAll(input.get(), request.input(), "a task's input").ok() ||
        request.input_closed())
      input.Close();
  }
}

// It stays a zombie, so that its id is not given to another.
bool HasExited(pid_t pid) {
  siginfo_t info = {};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

std::vector<int> GpusOfNodes(const Allocation& allocation) {
  return Spread(allocation.batch.gpus(), allocation.size());
}

}  // namespace

StepServer::StepServer(const Allocation& allocation)
    : allocation_(allocation),
      board_(allocation.batch.cpus_per_node(), GpusOfNodes(allocation)) {}

absl::Status StepServer::Listen(int node) {
  const steps::v1::Batch& batch = allocation_.batch;
  grpc::SslServerCredentialsOptions tls(
      GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  tls.pem_root_certs = batch.certificate();
  tls.pem_key_cert_pairs.push_back({batch.key(), batch.certificate()});
  Address address = allocation_.addresses.at(node);
  if (!address.IsLoopback()) address.host = "::";
  grpc::ServerBuilder builder;
  builder.AddListeningPort(address.ToString(), grpc::SslServerCredentials(tls));
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  server_ = builder.RegisterService(this).BuildAndStart();
  return server_ != nullptr
             ? absl::OkStatus()
             : absl::UnavailableError("cannot listen for srun on " +
                                      address.ToString());
}

grpc::Status StepServer::OpenStep(
    grpc::ServerContext* context, const steps::v1::OpenStepRequest* request,
    grpc::ServerWriter<steps::v1::OpenStepResponse>* writer) {
  std::optional<steps::v1::OpenStepResponse> step;
  {
    const absl::MutexLock lock(mutex_);
    had_steps_ = true;
    if (!board_.CouldEverTake(*request))
      return {grpc::StatusCode::INVALID_ARGUMENT,
              "More processors or GPUs requested than the job has on those "
              "nodes; ask for fewer, or for more in the job's options"};
    for (step = board_.Take(*request); !step; step = board_.Take(*request)) {
      if (context->IsCancelled()) return grpc::Status::CANCELLED;
      room_freed_.WaitWithTimeout(&mutex_, absl::Seconds(1));
    }
  }
  writer->Write(*step);
  while (!context->IsCancelled())
    absl::SleepFor(absl::Milliseconds(kLookIntervalMs));
  const absl::MutexLock lock(mutex_);
  board_.GiveBack(*request, *step);
  room_freed_.SignalAll();
  return grpc::Status::OK;
}

grpc::Status StepServer::RunTask(grpc::ServerContext* context,
                                 TaskStream* stream) {
  steps::v1::RunTaskRequest first;
  if (!stream->Read(&first)) return grpc::Status::CANCELLED;
  steps::v1::RunTaskResponse last;
  absl::ReleasableMutexLock starting(mutex_);
  absl::StatusOr<TaskProcess> process = TaskProcess::Start(first.task());
  if (!process.ok()) {
    starting.Release();
    last.set_error_output(
        absl::StrCat("srun: error: ", process.status().message(), "\n"));
    last.set_wait_status(
        W_EXITCODE(absl::IsNotFound(process.status()) ? ENOENT : EACCES,
                   0));  // As in Slurm.
    stream->Write(last);
    return grpc::Status::OK;
  }
  steps_of_tasks_[process->pid] = first.task().step();
  ++calls_of_tasks_;
  starting.Release();

  std::thread input(PassInput, std::ref(*stream), std::move(process->input));
  while (!context->IsCancelled() && !HasExited(process->pid)) {
    std::array<pollfd, 2> watched = {{{process->output.get(), POLLIN, 0},
                                      {process->error.get(), POLLIN, 0}}};
    poll(watched.data(), watched.size(),
         process->output.valid() || process->error.valid() ? kLookIntervalMs
                                                           : 5);
    PassOutput(*process, *stream);
  }
  int wait_status = 0;
  {
    const absl::MutexLock lock(mutex_);
    kill(-process->pid, SIGKILL);  // What it left behind ends with it.
    steps_of_tasks_.erase(process->pid);
  }
  waitpid(process->pid, &wait_status, 0);
  for (int reads = 0; reads < kMostLastReads && PassOutput(*process, *stream);
       ++reads) {
  }
  last.set_wait_status(wait_status);
  stream->Write(last);
  input.join();  // srun cancels the call once it has the status.
  const absl::MutexLock lock(mutex_);
  --calls_of_tasks_;
  return grpc::Status::OK;
}

grpc::Status StepServer::Signal(grpc::ServerContext* /*context*/,
                                const steps::v1::SignalRequest* request,
                                steps::v1::SignalResponse* /*response*/) {
  const absl::MutexLock lock(mutex_);
  // srun passes on the SIGTERM that its tasks have had already.
  if (stopping_ && request->number() == SIGTERM) return grpc::Status::OK;
  if (request->script() && script_ != 0)
    kill(request->tasks() ? -script_ : script_, request->number());
  for (const auto& [pid, step] : steps_of_tasks_) {
    if (request->tasks() && (!request->has_step() || request->step() == step))
      kill(-pid, request->number());
  }
  return grpc::Status::OK;
}

grpc::Status StepServer::Finish(grpc::ServerContext* /*context*/,
                                const steps::v1::FinishRequest* request,
                                steps::v1::FinishResponse* /*response*/) {
  End(request->exit_status());
  return grpc::Status::OK;
}

void StepServer::SetScript(pid_t pid) {
  const absl::MutexLock lock(mutex_);
  script_ = pid;
}

bool StepServer::HasHadSteps() const {
  const absl::MutexLock lock(mutex_);
  return had_steps_;
}

void StepServer::BeginStopping() {
  const absl::MutexLock lock(mutex_);
  stopping_ = true;
}

bool StepServer::IsStopping() const {
  const absl::MutexLock lock(mutex_);
  return stopping_;
}

void StepServer::End(int exit_status) {
  const absl::MutexLock lock(mutex_);
  exit_status_ = exit_status_.value_or(exit_status);
}

int StepServer::AwaitEnd() {
  const auto is_over = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return stopping_ ? script_ == 0 && calls_of_tasks_ == 0
                     : exit_status_.has_value();
  };
  const absl::MutexLock lock(mutex_, absl::Condition(&is_over));
  return exit_status_.value_or(kExitBySignal + SIGTERM);
}

}  // namespace muster::slurm
