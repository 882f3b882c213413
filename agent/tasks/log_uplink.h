#ifndef MUSTER_AGENT_TASKS_LOG_UPLINK_H_
#define MUSTER_AGENT_TASKS_LOG_UPLINK_H_

#include <deque>
#include <memory>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "agent/tasks/log_shipper.h"
#include "agent/tasks/node_context.h"

namespace muster::agent {

// Sends what all of the node's running tasks have written as one batch, at the
// pace that the scheduler asks for. It has a thread, and must last as long as
// the process. Safe for any number of threads.
class LogUplink {
 public:
  explicit LogUplink(TransferClient& transfer_client)
      : transfer_client_(transfer_client) {
    std::thread(&LogUplink::Run, this).detach();
  }

  // The task may have written more. What could not be sent waits for its next
  // notice.
  void Notice(std::shared_ptr<LogShipper> shipper);

 private:
  [[noreturn]] void Run();
  // Returns how long to pause.
  absl::Duration SendBatch();
  // Null if none is due.
  std::shared_ptr<LogShipper> TakeDue();

  TransferClient& transfer_client_;
  absl::Mutex mutex_;
  std::deque<std::shared_ptr<LogShipper>> due_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_LOG_UPLINK_H_
