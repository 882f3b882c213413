#ifndef MUSTER_AGENT_TASKS_LOG_SHIPPER_H_
#define MUSTER_AGENT_TASKS_LOG_SHIPPER_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "agent/supervisor/task_directory.h"
#include "agent/tasks/node_context.h"
#include "common/base/capped_log.h"
#include "common/base/secrets.h"

namespace muster::agent {

// Reads a task's logs, events, readings of usage and stacks for the scheduler,
// by offset. A new one starts from 0, and learns from the reply what the
// scheduler has. The task's thread and the uplink's share it.
class LogShipper {
 public:
  LogShipper(const wire::Assignment& assignment,
             const TaskDirectory& directory);

  // They are masked in logs and events, and so never leave the node.
  void SetSecrets(SecretFinder secrets) { secrets_ = std::move(secrets); }

  // What is new, while the task runs. It may have no chunks.
  wire::AppendLogsRequest Collect();
  // Returns whether more should follow at once, which is never so for a log
  // past its head: most of that will be dropped, and a job that prints without
  // end must not flood the scheduler.
  bool Acknowledge(const wire::AppendLogsResponse& response);

  // For a task that has exited: sends the rest, and has it made durable. The
  // two above then do nothing.
  absl::Status ShipRest(TransferClient& transfer_client);

 private:
  struct Source {
    wire::LogChunk::Kind kind = wire::LogChunk::KIND_UNSPECIFIED;
    int rank = 0;
    Path path;
    int64_t shipped = 0;
  };

  LogPiece Read(const Source& source, int64_t limit) const;
  wire::AppendLogsRequest MakeRequest();
  bool TakeEnds(const wire::AppendLogsResponse& response);

  wire::AppendLogsRequest header_;
  std::vector<Source> sources_;
  SecretFinder secrets_;
  // Of the last request.
  std::vector<Source*> senders_;
  bool has_more_ = false;

  // Until it is set, the uplink has the rest under the mutex.
  bool has_exited_ = false;
  absl::Mutex mutex_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_LOG_SHIPPER_H_
