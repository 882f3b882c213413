#ifndef MUSTER_AGENT_TASKS_LOG_SHIPPER_H_
#define MUSTER_AGENT_TASKS_LOG_SHIPPER_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/supervisor/task_directory.h"
#include "agent/tasks/node_context.h"
#include "common/base/capped_log.h"
#include "common/base/secrets.h"

namespace muster::agent {

// Sends a task's logs, events and readings of usage to the scheduler, by
// offset. A new one starts from 0, and learns from the reply what the scheduler
// has.
class LogShipper {
 public:
  LogShipper(Courier& courier, const wire::Assignment& assignment,
             const TaskDirectory& directory);

  // They are masked in logs and events, and so never leave the node.
  void SetSecrets(SecretFinder secrets) { secrets_ = std::move(secrets); }

  // Sends one message of what is new. Returns whether more should follow at
  // once, which is never so for a log past its head: most of that will be
  // dropped, and a job that prints without end must not flood the scheduler.
  absl::StatusOr<bool> ShipSome();

  // For a task that has exited: sends the rest, and has it made durable.
  absl::Status ShipRest();

 private:
  struct Source {
    std::optional<int> rank;
    bool usage = false;
    Path path;
    int64_t shipped = 0;
  };

  LogPiece Read(const Source& source, int64_t limit, bool exited) const;
  // Returns whether the message was full.
  absl::StatusOr<bool> Ship(bool exited);

  Courier& courier_;
  wire::AppendLogsRequest header_;
  std::vector<Source> sources_;
  SecretFinder secrets_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_LOG_SHIPPER_H_
