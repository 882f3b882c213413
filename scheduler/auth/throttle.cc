#include "scheduler/auth/throttle.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace muster::scheduler {

namespace {

constexpr int kAuditedFailuresASecond = 100;
constexpr int kUnauthenticatedCallsASecond = 100;
// Long, since a whole lab may load the page from behind one address.
constexpr absl::Duration kUnauthenticatedBurst = absl::Seconds(20);
constexpr size_t kMostUnauthenticated = 10'000;

// The calls of a `burst` may come at once.
bool Pay(absl::Time& paid_until, absl::Time now, int a_second,
         absl::Duration burst = absl::Seconds(1)) {
  if (paid_until >= now + burst) return false;
  paid_until = std::max(paid_until, now) + absl::Seconds(1) / a_second;
  return true;
}

}  // namespace

absl::Status Throttle::TooManyOpen(const std::string& user) const {
  return absl::ResourceExhaustedError(
      absl::StrCat(user, " has reached the limit of ", quota_.open_calls,
                   " open calls and streams; close some, and try again"));
}

absl::Status Throttle::Admit(const std::string& user, absl::Time now) {
  const absl::MutexLock lock(mutex_);
  Account& account = accounts_[user];
  if (account.open_calls >= quota_.open_calls) return TooManyOpen(user);
  if (Pay(account.paid_until, now, quota_.calls_a_second))
    return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat(user, " has passed the limit of ", quota_.calls_a_second,
                   " calls a second; slow down, and try again"));
}

absl::Status Throttle::AdmitUnauthenticated(const std::string& address,
                                            absl::Time now) {
  const absl::MutexLock lock(mutex_);
  if (unauthenticated_paid_until_.size() >= kMostUnauthenticated)
    unauthenticated_paid_until_.clear();
  if (Pay(unauthenticated_paid_until_.try_emplace(address, now).first->second,
          now, kUnauthenticatedCallsASecond, kUnauthenticatedBurst))
    return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "callers without a valid token have passed the limit of ",
      kUnauthenticatedCallsASecond, " calls a second; sign in, or slow down"));
}

absl::Status Throttle::CheckOpenCalls(const std::string& user) {
  const absl::MutexLock lock(mutex_);
  return accounts_[user].open_calls > quota_.open_calls ? TooManyOpen(user)
                                                        : absl::OkStatus();
}

bool Throttle::AdmitFailure(const std::string& user, absl::Time now) {
  const absl::MutexLock lock(mutex_);
  return Pay(accounts_[user].failures_paid_until, now, kAuditedFailuresASecond);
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
