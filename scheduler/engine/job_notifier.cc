#include "scheduler/engine/job_notifier.h"

namespace muster::scheduler {

JobNotifier::Subscription::Subscription(JobNotifier& notifier, JobId job)
    : notifier_(notifier) {
  const absl::MutexLock lock(notifier_.mutex_);
  entry_ = notifier_.subscriptions_.emplace(job, this);
}

JobNotifier::Subscription::~Subscription() {
  const absl::MutexLock lock(notifier_.mutex_);
  notifier_.subscriptions_.erase(entry_);
}

void JobNotifier::Subscription::Wait(absl::Duration timeout) {
  const absl::MutexLock lock(mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(&changed_), timeout);
  changed_ = false;
}

void JobNotifier::Notify(JobId job) {
  const absl::MutexLock lock(mutex_);
  for (auto [entry, end] = subscriptions_.equal_range(job); entry != end;
       ++entry) {
    const absl::MutexLock subscription_lock(entry->second->mutex_);
    entry->second->changed_ = true;
  }
}

}  // namespace muster::scheduler
