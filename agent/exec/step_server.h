#ifndef MUSTER_AGENT_EXEC_STEP_SERVER_H_
#define MUSTER_AGENT_EXEC_STEP_SERVER_H_

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "agent/exec/step_board.h"
#include "agent/supervisor/exec_protocol.h"
#include "agent/supervisor/task_directory.h"
#include "common/base/address.h"
#include "common/base/unique_fd.h"
#include "grpcpp/server.h"
#include "muster/steps/v1/steps.grpc.pb.h"

namespace muster::agent {

// One node's part of a job: it has the supervisor start the tasks of steps, and
// passes their streams and signals on. It runs inside the job.
// gRPC's threads and the main one share it.
class StepServer final : public steps::v1::StepService::Service {
 public:
  // Gives a task its program and this node's variables.
  using Planner =
      std::function<absl::StatusOr<ExecRequest>(const steps::v1::Task&)>;

  StepServer(TaskDirectory directory, StepBoard board, Planner plan)
      : directory_(std::move(directory)),
        plan_(std::move(plan)),
        board_(std::move(board)) {}

  // For those who have the batch's key.
  absl::Status Listen(Address address, const steps::v1::Batch& batch);

  grpc::Status OpenStep(
      grpc::ServerContext* context, const steps::v1::OpenStepRequest* request,
      grpc::ServerWriter<steps::v1::OpenStepResponse>* writer) override;
  grpc::Status RunTask(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<steps::v1::RunTaskResponse,
                               steps::v1::RunTaskRequest>* stream) override;
  grpc::Status Signal(grpc::ServerContext* context,
                      const steps::v1::SignalRequest* request,
                      steps::v1::SignalResponse* response) override;
  grpc::Status Enter(grpc::ServerContext* context,
                     const steps::v1::EnterRequest* request,
                     steps::v1::EnterResponse* response) override;
  grpc::Status Finish(grpc::ServerContext* context,
                      const steps::v1::FinishRequest* request,
                      steps::v1::FinishResponse* response) override;

  // 0 once it has ended.
  void SetScript(pid_t pid);
  bool WasEntered() const;
  // Muster is stopping the job, and has told every process so.
  void BeginStopping();
  bool IsStopping() const;
  void End(int exit_status);
  // Returns the exit status once End was called; or, in a job that is being
  // stopped, once the script and the tasks have ended.
  int AwaitEnd();

 private:
  // A launcher passes on the SIGTERM that its tasks have had already.
  bool IsRepeated(int signal) const;

  const TaskDirectory directory_;
  const Planner plan_;
  mutable absl::Mutex mutex_;
  absl::CondVar room_freed_;
  StepBoard board_ ABSL_GUARDED_BY(mutex_);
  // By each one's connection to the supervisor.
  std::map<const UniqueFd*, int> steps_of_tasks_ ABSL_GUARDED_BY(mutex_);
  pid_t script_ ABSL_GUARDED_BY(mutex_) = 0;
  bool entered_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<int> exit_status_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_EXEC_STEP_SERVER_H_
