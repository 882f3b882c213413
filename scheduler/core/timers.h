// Time, as the core is told it.

#ifndef MUSTER_SCHEDULER_CORE_TIMERS_H_
#define MUSTER_SCHEDULER_CORE_TIMERS_H_

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/time/time.h"

namespace muster::scheduler {

struct Instant {
  absl::Duration Since(absl::Time then) const {
    return std::max(wall - then, absl::ZeroDuration());
  }

  absl::Time wall;        // For people. It may jump.
  absl::Duration steady;  // For timeouts.
};

// When the policy is next to be asked, by the steady clock.
struct PassTimer {
  void Request() { next_pass = -absl::InfiniteDuration(); }

  absl::Duration next_pass = -absl::InfiniteDuration();
  absl::Duration next_scaling = absl::InfiniteDuration();
};

// At most one deadline for each key, by the steady clock.
template <typename Key>
class Timers {
 public:
  void Set(const Key& key, absl::Duration due) {
    Clear(key);
    due_[key] = due;
    in_order_.emplace(due, key);
  }

  // Returns whether there was one.
  bool Clear(const Key& key) {
    const auto timer = due_.extract(key);
    return !timer.empty() && in_order_.erase({timer.mapped(), key}) > 0;
  }

  std::optional<absl::Duration> Due(const Key& key) const {
    const auto timer = due_.find(key);
    return timer == due_.end() ? std::nullopt : std::optional(timer->second);
  }

  // Takes out the earliest timer, if it has run out.
  std::optional<Key> TakeExpired(absl::Duration now) {
    if (Next() > now) return std::nullopt;
    Key key = in_order_.begin()->second;
    Clear(key);
    return key;
  }

  // Infinite if there is none.
  absl::Duration Next() const {
    return in_order_.empty() ? absl::InfiniteDuration()
                             : in_order_.begin()->first;
  }

  size_t size() const { return due_.size(); }

 private:
  std::map<Key, absl::Duration> due_;
  std::set<std::pair<absl::Duration, Key>> in_order_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_TIMERS_H_
