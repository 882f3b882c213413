#ifndef MUSTER_SCHEDULER_NOTIFY_NOTIFIER_H_
#define MUSTER_SCHEDULER_NOTIFY_NOTIFIER_H_

#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "scheduler/core/job.h"
#include "scheduler/notify/notice.h"

namespace muster::scheduler {

// As `muster-scheduler --help` has them.
struct NotifySettings {
  std::string webhook;
  std::string smtp;
  std::string mail_from;
  std::vector<std::string> hosts;
};

// Tells the admin's webhook of each job that ends, and jobs' own addresses of
// what they have asked for. Each server has a thread, so that a slow one holds
// up no other. What waits to be told is lost with the process. It must last as
// long as the process.
class Notifier {
 public:
  explicit Notifier(NotifySettings settings) : settings_(std::move(settings)) {}

  // `page_url` is what links to jobs begin with.
  void Start(std::string page_url);
  // For a job that was loaded, whose start and stall are no news.
  void Recall(const Job& job);
  // For a job that was committed. It never blocks.
  void Consider(const Job& job);

 private:
  struct Letter {
    std::string address;
    Notice::Event event = Notice::Event::kEnd;
    Job job;
    bool is_for_owner = false;
  };
  struct Told {
    bool start = false;
    size_t stall = 0;  // The number of that attempt.
  };

  // Returns the events that are news.
  std::vector<Notice::Event> Update(const Job& job)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Post(Letter letter) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  [[noreturn]] void Deliver(const std::string& server);
  absl::Status Send(const Letter& letter, const std::string& page_url) const;

  const NotifySettings settings_;
  absl::Mutex mutex_;
  std::string page_url_ ABSL_GUARDED_BY(mutex_);
  std::map<JobId, Told> told_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::deque<Letter>> by_server_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_NOTIFY_NOTIFIER_H_
