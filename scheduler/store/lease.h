#ifndef MUSTER_SCHEDULER_STORE_LEASE_H_
#define MUSTER_SCHEDULER_STORE_LEASE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "scheduler/store/postgres_connection.h"

namespace muster::scheduler {

// The right to lead a cluster on PostgreSQL: one row, with an epoch.
//
// Its holder raises a beat in that row. Another scheduler takes it, under a
// higher epoch, once it has watched the beat stand still for the lease's
// length. The holder counts that length from before its last beat, so it knows
// first, and no two clocks need agree. Commits rest on no clock at all: each
// locks the row by its epoch. Safe for any number of threads.
class Lease {
 public:
  struct Options {
    std::string holder;  // For people.
    absl::Duration length = absl::Seconds(3);
    // Is asked once for each holder that is seen to live. An error ends the
    // wait.
    std::function<absl::Status(const std::string& holder)> on_held;
    // Runs once, on a thread of the lease's.
    std::function<void(const absl::Status& cause)> on_lost;
  };

  static constexpr char kSchema[] =
      "CREATE TABLE lease (epoch BIGINT PRIMARY KEY, beat BIGINT NOT NULL, "
      "length_ms BIGINT NOT NULL, holder TEXT NOT NULL); "
      "INSERT INTO lease VALUES (0, 0, 0, '')";

  // Waits for it, also while the server is away.
  static absl::StatusOr<std::unique_ptr<Lease>> Take(const std::string& url,
                                                     Options options);
  // Releases it.
  ~Lease();

  int64_t epoch() const { return epoch_; }
  // UNAVAILABLE once another may have it.
  absl::Status Check() const;
  // For connections that write under it, which it must outlive.
  Fence MakeFence();
  // Lets a standby take over at once. `on_lost` is not run.
  void Release();

 private:
  Lease(std::string url, Options options, int64_t epoch, absl::Time taken);

  void Lose(const absl::Status& cause);
  void KeepBeating();
  // Apart, since a beat may hang.
  void Watch();

  const std::string url_;
  const Options options_;
  const int64_t epoch_;
  mutable absl::Mutex mutex_;
  absl::Time valid_until_ ABSL_GUARDED_BY(mutex_);
  absl::Status loss_ ABSL_GUARDED_BY(mutex_);
  bool is_released_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread beater_;
  std::thread watcher_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_LEASE_H_
