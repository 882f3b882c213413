#include "scheduler/store/lease.h"

#include <ctime>
#include <optional>
#include <utility>

#include "absl/log/log.h"
#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/units.h"

namespace muster::scheduler {
namespace {

constexpr int kBeatsInALease = 6;
constexpr int kLooksInALease = 30;

// Unlike the steady clock, this one runs while the machine is suspended.
absl::Time Uptime() {
  timespec now = {};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return absl::TimeFromTimespec(now);
}

struct LeaseRow {
  bool operator==(const LeaseRow&) const = default;

  int64_t epoch = 0;
  int64_t beat = 0;
  absl::Duration length;
  std::string holder;
};

absl::StatusOr<LeaseRow> ReadLease(SqlConnection& connection) {
  LeaseRow lease;
  RETURN_IF_ERROR(connection.Query(
      "SELECT epoch, beat, length_ms, holder FROM lease", {}, [&](SqlRow row) {
        lease = {row.Integer(0), row.Integer(1),
                 absl::Milliseconds(row.Integer(2)), std::string(row.Bytes(3))};
        return false;
      }));
  return lease;
}

// Returns the new epoch, unless the row has changed meanwhile. It comes from
// the clock, so that it rises also from one database to the next.
absl::StatusOr<std::optional<int64_t>> Seize(SqlConnection& connection,
                                             const LeaseRow& stale,
                                             const Lease::Options& options) {
  // A holder that froze within a transaction would keep its locks for ever.
  RETURN_IF_ERROR(connection.Run(
      "SELECT pg_terminate_backend(pid) FROM pg_locks, lease WHERE relation = "
      "'lease'::regclass AND database = (SELECT oid FROM pg_database WHERE "
      "datname = current_database()) AND mode = 'RowShareLock' AND epoch = ? "
      "AND beat = ?",
      {stale.epoch, stale.beat}));
  RETURN_IF_ERROR(connection.RunScript("SET lock_timeout = '500ms'"));
  return connection.QueryInteger(
      "UPDATE lease SET epoch = greatest(epoch + 1, CAST(extract(epoch FROM "
      "now()) * 1000 AS BIGINT)), length_ms = ?, holder = ? WHERE epoch = ? "
      "AND beat = ? RETURNING epoch",
      {absl::ToInt64Milliseconds(options.length), options.holder, stale.epoch,
       stale.beat});
}

}  // namespace

absl::StatusOr<std::unique_ptr<Lease>> Lease::Take(const std::string& url,
                                                   Options options) {
  const std::unique_ptr<SqlConnection> connection = ConnectToPostgres(url);
  std::optional<LeaseRow> watched;
  absl::Time still_since;
  int64_t living_epoch = 0;
  for (;; absl::SleepFor(options.length / kLooksInALease)) {
    const absl::StatusOr<LeaseRow> row = ReadLease(*connection);
    if (!row.ok()) {
      LOG_EVERY_N_SEC(WARNING, 60)
          << "Waiting, since " << row.status().message();
      watched.reset();  // A crash of the server may have undone some beats.
      continue;
    }
    if (watched != *row) {
      if (watched && row->length > absl::ZeroDuration() &&
          std::exchange(living_epoch, row->epoch) != row->epoch)
        RETURN_IF_ERROR(options.on_held(row->holder));
      watched = *row;
      still_since = Uptime();
    }
    const absl::Time now = Uptime();
    if (now - still_since < row->length) continue;
    const absl::StatusOr<std::optional<int64_t>> epoch =
        Seize(*connection, *row, options);
    LOG_IF_EVERY_N_SEC(WARNING, !epoch.ok(), 60)
        << "The lease was not taken: " << epoch.status().message();
    if (epoch.ok() && *epoch)
      return absl::WrapUnique(new Lease(url, std::move(options), **epoch, now));
  }
}

Lease::Lease(std::string url, Options options, int64_t epoch, absl::Time taken)
    : url_(std::move(url)),
      options_(std::move(options)),
      epoch_(epoch),
      valid_until_(taken + options_.length),
      beater_(&Lease::KeepBeating, this),
      watcher_(&Lease::Watch, this) {}

Lease::~Lease() {
  Release();
  beater_.join();
  watcher_.join();
}

absl::Status Lease::Check() const {
  const absl::ReaderMutexLock lock(mutex_);
  if (!loss_.ok() || Uptime() < valid_until_) return loss_;
  return absl::UnavailableError(
      absl::StrCat("the scheduler could not renew its lease for ",
                   TypedDuration(options_.length),
                   ", as when it is paused or its database is away"));
}

Fence Lease::MakeFence() {
  // A beat does not wait for this lock, and a change of the epoch does.
  return {.query = absl::StrCat("SELECT FROM lease WHERE epoch = ", epoch_,
                                " FOR KEY SHARE"),
          .on_doubt = [this](const absl::Status& cause) { Lose(cause); }};
}

void Lease::Release() {
  {
    const absl::MutexLock lock(mutex_);
    if (std::exchange(is_released_, true)) return;
    loss_.Update(absl::UnavailableError("the scheduler is stopping"));
  }
  ConnectToPostgres(url_)
      ->Run("UPDATE lease SET length_ms = 0 WHERE epoch = ?", {epoch_})
      .IgnoreError();
}

void Lease::Lose(const absl::Status& cause) {
  const absl::MutexLock lock(mutex_);
  loss_.Update(cause);
}

void Lease::KeepBeating() {
  const std::unique_ptr<SqlConnection> connection = ConnectToPostgres(url_);
  const auto is_over = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return !loss_.ok();
  };
  while (true) {
    const absl::Time sent = Uptime();
    // It need not be durable, and so a busy disk does not delay it.
    const absl::StatusOr<std::optional<int64_t>> beaten =
        connection->QueryInteger(
            "UPDATE lease SET beat = beat + 1 WHERE epoch = ? RETURNING beat, "
            "set_config('synchronous_commit', 'off', true)",
            {epoch_});
    if (beaten.ok() && !*beaten)
      Lose(absl::UnavailableError("another scheduler has taken the lease"));
    const absl::MutexLock lock(mutex_);
    if (beaten.ok()) valid_until_ = sent + options_.length;
    if (mutex_.AwaitWithTimeout(absl::Condition(&is_over),
                                options_.length / kBeatsInALease))
      return;
  }
}

void Lease::Watch() {
  const auto is_over = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return !loss_.ok();
  };
  absl::Status cause;
  for (; cause.ok(); cause = Check()) {
    const absl::MutexLock lock(mutex_);
    mutex_.AwaitWithTimeout(absl::Condition(&is_over),
                            options_.length / kBeatsInALease);
  }
  {
    const absl::MutexLock lock(mutex_);
    loss_.Update(cause);
    if (is_released_) return;
  }
  options_.on_lost(cause);
}

}  // namespace muster::scheduler
