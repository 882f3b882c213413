#include "scheduler/api/followers.h"

#include <utility>

#include "common/base/clock.h"

namespace muster::scheduler {
namespace {

// More than there are cores for them, since a step may wait for a commit.
constexpr int kFollowerThreads = 8;

absl::Duration SteadyTime() { return SteadyNow() - absl::UnixEpoch(); }

}  // namespace

Followers::Followers() {
  for (int i = 0; i < kFollowerThreads; ++i)
    threads_.emplace_back(&Followers::Work, this);
}

Followers::~Followers() {
  const absl::MutexLock lock(mutex_);
  stop_ = true;
  has_work_.SignalAll();
}

bool Followers::Add(Follower& follower, JobId job) {
  const absl::MutexLock lock(mutex_);
  if (by_job_.size() >= kMost) return false;
  follower.entry_ = by_job_.emplace(job, &follower);
  return true;
}

void Followers::Resume(Follower& follower) {
  const absl::MutexLock lock(mutex_);
  ready_.push_back(&follower);
  has_work_.Signal();
}

void Followers::Sleep(Follower& follower, absl::Duration timeout) {
  const absl::MutexLock lock(mutex_);
  follower.is_asleep_ = !follower.was_woken_;
  if (follower.is_asleep_) {
    sleepers_.Set(&follower, SteadyTime() + timeout);
  } else {
    ready_.push_back(&follower);
  }
  has_work_.Signal();
}

void Followers::Wake(Follower& follower) {
  const absl::MutexLock lock(mutex_);
  WakeLocked(follower);
}

void Followers::WakeLocked(Follower& follower) {
  follower.was_woken_ = true;
  if (!std::exchange(follower.is_asleep_, false)) return;
  sleepers_.Clear(&follower);
  ready_.push_back(&follower);
  has_work_.Signal();
}

void Followers::Remove(Follower& follower) {
  const absl::MutexLock lock(mutex_);
  by_job_.erase(follower.entry_);
}

void Followers::NoteChange(JobId job) {
  const absl::MutexLock lock(mutex_);
  for (auto [entry, end] = by_job_.equal_range(job); entry != end; ++entry) {
    entry->second->job_may_have_changed_ = true;
    WakeLocked(*entry->second);
  }
}

void Followers::NoteLogs(JobId job) {
  const absl::MutexLock lock(mutex_);
  for (auto [entry, end] = by_job_.equal_range(job); entry != end; ++entry) {
    WakeLocked(*entry->second);
  }
}

void Followers::Work() {
  const absl::MutexLock lock(mutex_);
  while (!stop_) {
    while (const auto rested = sleepers_.TakeExpired(SteadyTime())) {
      (*rested)->job_may_have_changed_ = true;
      WakeLocked(**rested);
    }
    if (ready_.empty()) {
      has_work_.WaitWithTimeout(&mutex_, sleepers_.Next() - SteadyTime());
      continue;
    }
    Follower& follower = *ready_.front();
    ready_.pop_front();
    follower.was_woken_ = false;
    const bool changed = std::exchange(follower.job_may_have_changed_, false);
    mutex_.unlock();
    follower.Advance(changed);
    mutex_.lock();
  }
}

}  // namespace muster::scheduler
