#ifndef MUSTER_SCHEDULER_AGENTS_LOG_INTAKE_H_
#define MUSTER_SCHEDULER_AGENTS_LOG_INTAKE_H_

#include <atomic>
#include <deque>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/base/file.h"
#include "muster/agent/v1/agent_service.grpc.pb.h"
#include "scheduler/agents/messages.h"
#include "scheduler/agents/running_jobs.h"
#include "scheduler/api/call.h"
#include "scheduler/api/followers.h"
#include "scheduler/auth/caller.h"
#include "scheduler/blobs/disk_room.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/sweeps/trial_watcher.h"

namespace muster::scheduler {

// Stores the logs, events and usage readings that agents send, without the
// database or the core. Safe for any number of threads.
class LogIntake {
 public:
  using Reactor =
      grpc::ServerBidiReactor<wire::ShipLogsRequest, wire::ShipLogsResponse>;

  LogIntake(const Authenticator& auth, RunningJobs& jobs, LogStore& logs,
            DiskRoom& room, Followers& followers, TrialWatcher& trials);
  ~LogIntake();

  // The result holds no thread, and deletes itself when the stream is over.
  Reactor* Accept(grpc::CallbackServerContext& context);

  absl::StatusOr<wire::AppendLogsResponse> Append(
      const Caller& caller, const wire::AppendLogsRequest& request);

 private:
  class BatchStream;

  void Work();
  absl::Status StoreBatch(const Caller& caller,
                          const wire::ShipLogsRequest& request,
                          wire::ShipLogsResponse& response);
  absl::Status StoreChunks(const Caller& caller,
                           const wire::AppendLogsRequest& request,
                           wire::AppendLogsResponse& response);

  const Authenticator auth_;
  RunningJobs& jobs_;
  LogStore& logs_;
  DiskRoom& room_;
  Followers& followers_;
  TrialWatcher& trials_;
  std::atomic<int> streams_ = 0;

  // gRPC's threads carry every other call too, and must not wait for the disk.
  absl::Mutex mutex_;
  absl::CondVar has_work_;
  std::deque<BatchStream*> with_batch_ ABSL_GUARDED_BY(mutex_);
  bool stop_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> writers_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AGENTS_LOG_INTAKE_H_
