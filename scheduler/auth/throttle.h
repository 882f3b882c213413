#ifndef MUSTER_SCHEDULER_AUTH_THROTTLE_H_
#define MUSTER_SCHEDULER_AUTH_THROTTLE_H_

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "common/base/units.h"

namespace muster::scheduler {

// What one user of a team may take of the scheduler.
struct UserQuota {
  int calls_a_second = 5000;
  int open_calls = 512;
  int unended_jobs = 200'000;
  int64_t storage_bytes = 4096 * kGiB;
};

// Keeps one user's calls from crowding out the others'. Safe for any number of
// threads.
class Throttle {
 public:
  explicit Throttle(UserQuota quota) : quota_(quota) {}

  // RESOURCE_EXHAUSTED if a new call would pass a limit. `now` is steady.
  absl::Status Admit(const std::string& user, absl::Time now);
  // The same for a caller without a valid token, by its address. gRPC does not
  // tell that in time, so its callers share the empty one.
  absl::Status AdmitUnauthenticated(const std::string& address, absl::Time now);

  // For each call that is served, at its start and its end.
  void Open(const std::string& user);
  void Close(const std::string& user);
  // For a call that is open. Many can be admitted before the first of them is.
  absl::Status CheckOpenCalls(const std::string& user);

  // Whether a call that failed may add to the audit log, which a flood of those
  // must not fill.
  bool AdmitFailure(const std::string& user, absl::Time now);

 private:
  struct Account {
    // When the calls so far would have been made, at the limit's pace.
    absl::Time paid_until = absl::InfinitePast();
    absl::Time failures_paid_until = absl::InfinitePast();
    int open_calls = 0;
  };

  absl::Status TooManyOpen(const std::string& user) const;

  const UserQuota quota_;
  absl::Mutex mutex_;
  std::map<std::string, Account> accounts_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, absl::Time> unauthenticated_paid_until_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AUTH_THROTTLE_H_
