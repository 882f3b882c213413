#ifndef MUSTER_SCHEDULER_WEB_CONNECTION_THREADS_H_
#define MUSTER_SCHEDULER_WEB_CONNECTION_THREADS_H_

#include <httplib.h>

#include <functional>

#include "absl/synchronization/mutex.h"

namespace muster::scheduler {

// A thread for each connection, up to a limit. The library's pool leaves some
// of a burst waiting behind connections that stay open.
class ConnectionThreads final : public httplib::TaskQueue {
 public:
  // False closes the connection.
  bool enqueue(std::function<void()> serve) override;
  void shutdown() override;

 private:
  absl::Mutex mutex_;
  int running_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_WEB_CONNECTION_THREADS_H_
