#ifndef MUSTER_SCHEDULER_STORE_POSTGRES_DATABASE_H_
#define MUSTER_SCHEDULER_STORE_POSTGRES_DATABASE_H_

#include <cstdint>
#include <memory>
#include <string>

#include "scheduler/store/database.h"
#include "scheduler/store/lease.h"

namespace muster::scheduler {

class PostgresDatabase final : public Database {
 public:
  // What has become of it. Stored by number.
  enum class Stage : uint8_t { kNew, kCopiedTo, kServed, kMovedAway };
  struct Facts {
    int64_t format = 0;
    Stage stage = Stage::kNew;
    std::string cluster_id;
  };

  // Makes the tables of one that is empty. One of a newer format, or with
  // another program's tables, is refused and left as it is. It needs no lease.
  static absl::StatusOr<Facts> Examine(const std::string& url);
  // For one that was examined. Waits for the lease, and only then migrates it.
  static absl::StatusOr<std::unique_ptr<PostgresDatabase>> Open(
      const std::string& url, Lease::Options options);

  Lease& lease() { return *lease_; }
  // For the transaction of one of its connections.
  static absl::Status SetStage(SqlConnection& connection, Stage stage);

  absl::StatusOr<std::unique_ptr<SqlConnection>> Connect() override;
  std::string IndexHint(std::string_view /*index*/) const override {
    return "";
  }
  absl::Status CopyTo(const Path& file) override;
  absl::Status CheckLease() const override { return lease_->Check(); }

 private:
  PostgresDatabase(std::string url, std::unique_ptr<Lease> lease)
      : url_(std::move(url)), lease_(std::move(lease)) {}

  const std::string url_;
  const std::unique_ptr<Lease> lease_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_POSTGRES_DATABASE_H_
