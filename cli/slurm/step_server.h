#ifndef MUSTER_CLI_SLURM_STEP_SERVER_H_
#define MUSTER_CLI_SLURM_STEP_SERVER_H_

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>

#include "absl/synchronization/mutex.h"
#include "cli/slurm/allocation.h"
#include "cli/slurm/step_board.h"
#include "grpcpp/server.h"

namespace muster::slurm {

// One node's part of a job: it runs the tasks of steps, and passes signals on.
// gRPC's threads and the main one share it.
class StepServer final : public steps::v1::StepService::Service {
 public:
  explicit StepServer(const Allocation& allocation);

  absl::Status Listen(int node);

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
  grpc::Status Finish(grpc::ServerContext* context,
                      const steps::v1::FinishRequest* request,
                      steps::v1::FinishResponse* response) override;

  // 0 once it has ended.
  void SetScript(pid_t pid);
  bool HasHadSteps() const;
  // Muster is stopping the job, and has told every process so.
  void BeginStopping();
  bool IsStopping() const;
  void End(int exit_status);
  // Returns the exit status once End was called; or, in a job that is being
  // stopped, once the script and the tasks have ended.
  int AwaitEnd();

 private:
  const Allocation& allocation_;
  mutable absl::Mutex mutex_;
  absl::CondVar room_freed_;
  StepBoard board_ ABSL_GUARDED_BY(mutex_);
  std::map<pid_t, int> steps_of_tasks_ ABSL_GUARDED_BY(mutex_);
  int calls_of_tasks_ ABSL_GUARDED_BY(mutex_) = 0;
  pid_t script_ ABSL_GUARDED_BY(mutex_) = 0;
  bool had_steps_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<int> exit_status_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_STEP_SERVER_H_
