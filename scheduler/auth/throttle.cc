#include "scheduler/auth/throttle.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace muster::scheduler {

absl::Status Throttle::Admit(const std::string& user, absl::Time now) {
  const absl::MutexLock lock(mutex_);
  Account& account = accounts_[user];
  if (account.open_calls >= quota_.open_calls)
    return absl::ResourceExhaustedError(
        absl::StrCat(user, " has reached the limit of ", quota_.open_calls,
                     " open calls and streams; close some, and try again"));
  // A second's worth may come at once.
  if (account.paid_until >= now + absl::Seconds(1))
    return absl::ResourceExhaustedError(
        absl::StrCat(user, " has passed the limit of ", quota_.calls_a_second,
                     " calls a second; slow down, and try again"));
  account.paid_until = std::max(account.paid_until, now) +
                       absl::Seconds(1) / quota_.calls_a_second;
  return absl::OkStatus();
}

void Throttle::Open(const std::string& user) {
  const absl::MutexLock lock(mutex_);
  ++accounts_[user].open_calls;
}

void Throttle::Close(const std::string& user) {
  const absl::MutexLock lock(mutex_);
  --accounts_[user].open_calls;
}

}  // namespace muster::scheduler
