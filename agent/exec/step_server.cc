#include "agent/exec/step_server.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "agent/exec/relay.h"
#include "agent/exec/tunnel_endpoint.h"
#include "agent/supervisor/control_socket.h"
#include "common/base/exit_codes.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/connection.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server_builder.h"

namespace muster::agent {
namespace {

using TaskStream = grpc::ServerReaderWriter<steps::v1::RunTaskResponse,
                                            steps::v1::RunTaskRequest>;

// Nothing tells a thread that its call was cancelled.
constexpr int kLookIntervalMs = 50;

steps::v1::RunTaskResponse LastResponse(const steps::v1::Task& task,
                                        const ExecResult& ending) {
  steps::v1::RunTaskResponse last;
  if (ending.failure.empty()) {
    last.set_wait_status(
        W_EXITCODE(ending.signal == 0 ? ending.exit_code : 0, ending.signal));
    return last;
  }
  last.set_error_output(absl::StrCat(
      task.is_line() ? "ssh: " : "srun: error: ", ending.failure, "\n"));
  // As in Slurm.
  last.set_wait_status(
      W_EXITCODE(ending.exit_code == kExitNoSuchCommand ? ENOENT : EACCES, 0));
  return last;
}

}  // namespace

absl::Status StepServer::Listen(Address address,
                                const steps::v1::Batch& batch) {
  grpc::SslServerCredentialsOptions tls(
      GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  tls.pem_root_certs = batch.certificate();
  tls.pem_key_cert_pairs.push_back({batch.key(), batch.certificate()});
  if (!address.IsLoopback()) address.host = "::";
  grpc::ServerBuilder builder;
  builder.AddListeningPort(address.ToString(), grpc::SslServerCredentials(tls));
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  server_ = builder.RegisterService(this).BuildAndStart();
  return server_ != nullptr
             ? absl::OkStatus()
             : absl::UnavailableError(
                   "cannot listen for the job's other nodes on " +
                   address.ToString());
}

grpc::Status StepServer::OpenStep(
    grpc::ServerContext* context, const steps::v1::OpenStepRequest* request,
    grpc::ServerWriter<steps::v1::OpenStepResponse>* writer) {
  std::optional<steps::v1::OpenStepResponse> step;
  {
    const absl::MutexLock lock(mutex_);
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

grpc::Status StepServer::RunTask(grpc::ServerContext* /*context*/,
                                 TaskStream* stream) {
  steps::v1::RunTaskRequest first;
  if (!stream->Read(&first)) return grpc::Status::CANCELLED;
  absl::StatusOr<ExecRequest> process = plan_(first.task());
  absl::ReleasableMutexLock starting(mutex_);
  absl::StatusOr<TunnelEndpoint> endpoint =
      process.ok() ? TunnelEndpoint::Start(directory_, *std::move(process))
                   : process.status();
  if (!endpoint.ok()) {
    starting.Release();
    stream->Write(LastResponse(
        first.task(), {absl::IsNotFound(endpoint.status()) ? kExitNoSuchCommand
                                                           : kExitCannotExecute,
                       std::string(endpoint.status().message())}));
    return grpc::Status::OK;
  }
  Relay relay(*std::move(endpoint), [&](std::string output, std::string error) {
    steps::v1::RunTaskResponse response;
    response.set_output(std::move(output));
    response.set_error_output(std::move(error));
    return stream->Write(response);
  });
  steps_of_tasks_[&relay.endpoint().supervisor] = first.task().step();
  starting.Release();
  std::thread input([&] {
    for (steps::v1::RunTaskRequest request; stream->Read(&request);) {
      relay.WriteInput(request.input());
      if (request.input_closed()) relay.endpoint().CloseInput();
      if (request.signal() != 0 && !IsRepeated(request.signal()))
        SendMessage(relay.endpoint().supervisor,
                    static_cast<char>(request.signal()));
    }
    relay.Stop();
  });
  if (const std::optional<ExecResult> ending = relay.PassOutput())
    stream->Write(LastResponse(first.task(), *ending));
  relay.Stop();
  input.join();  // srun cancels the call once it has the status.
  const absl::MutexLock lock(mutex_);
  steps_of_tasks_.erase(&relay.endpoint().supervisor);
  return grpc::Status::OK;
}

grpc::Status StepServer::Signal(grpc::ServerContext* /*context*/,
                                const steps::v1::SignalRequest* request,
                                steps::v1::SignalResponse* /*response*/) {
  if (IsRepeated(request->number())) return grpc::Status::OK;
  const absl::MutexLock lock(mutex_);
  if (request->script() && script_ != 0)
    kill(request->tasks() ? -script_ : script_, request->number());
  for (const auto& [connection, step] : steps_of_tasks_) {
    if (request->tasks() && (!request->has_step() || request->step() == step))
      SendMessage(*connection, static_cast<char>(request->number()));
  }
  return grpc::Status::OK;
}

grpc::Status StepServer::Enter(grpc::ServerContext* /*context*/,
                               const steps::v1::EnterRequest* /*request*/,
                               steps::v1::EnterResponse* /*response*/) {
  const absl::MutexLock lock(mutex_);
  entered_ = true;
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

bool StepServer::WasEntered() const {
  const absl::MutexLock lock(mutex_);
  return entered_;
}

void StepServer::BeginStopping() {
  const absl::MutexLock lock(mutex_);
  stopping_ = true;
}

bool StepServer::IsStopping() const {
  const absl::MutexLock lock(mutex_);
  return stopping_;
}

bool StepServer::IsRepeated(int signal) const {
  return signal == SIGTERM && IsStopping();
}

void StepServer::End(int exit_status) {
  const absl::MutexLock lock(mutex_);
  exit_status_ = exit_status_.value_or(exit_status);
}

int StepServer::AwaitEnd() {
  const auto is_over = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return stopping_ ? script_ == 0 && steps_of_tasks_.empty()
                     : exit_status_.has_value();
  };
  const absl::MutexLock lock(mutex_, absl::Condition(&is_over));
  return exit_status_.value_or(kExitBySignal + SIGTERM);
}

}  // namespace muster::agent
