#ifndef MUSTER_SCHEDULER_WEB_WEBHOOK_H_
#define MUSTER_SCHEDULER_WEB_WEBHOOK_H_

#include <deque>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {

// Tells an admin's URL of each job that ends. What waits to be told is lost
// with the process. It must last as long as the process.
class Webhook {
 public:
  static absl::Status CheckUrl(std::string_view url);

  // With an empty URL it does nothing.
  explicit Webhook(std::string url) : url_(std::move(url)) {}

  // `page_url` is what links to jobs begin with.
  void Start(std::string page_url);
  // It never blocks.
  void Tell(const Job& ended);

 private:
  [[noreturn]] void Deliver(const std::string& page_url);

  const std::string url_;
  absl::Mutex mutex_;
  std::deque<Job> waiting_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_WEB_WEBHOOK_H_
