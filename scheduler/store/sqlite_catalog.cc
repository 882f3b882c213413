#include "scheduler/store/sqlite_catalog.h"

#include <utility>

#include "absl/synchronization/mutex.h"
#include "common/base/status.h"
#include "scheduler/store/records.h"
#include "scheduler/store/sqlite_connection.h"

namespace muster::scheduler {
namespace {

class SqliteCatalog final : public Catalog {
 public:
  explicit SqliteCatalog(SqliteConnection connection)
      : connection_(std::move(connection)) {}

  absl::StatusOr<std::vector<Dataset>> FindVersions(
      std::string_view name) override {
    if (name.empty())
      return SelectDatasets(
          "SELECT dataset FROM datasets ORDER BY name, version", {});
    return SelectDatasets(
        "SELECT dataset FROM datasets WHERE name = ? ORDER BY version", {name});
  }

  absl::StatusOr<std::vector<Dataset>> ListDatasets(std::string_view after,
                                                    int limit) override {
    // Beside max(), a bare column is of the row that has it.
    return SelectDatasets(
        "SELECT dataset, max(version) FROM datasets WHERE name > ? AND present "
        "GROUP BY name ORDER BY name LIMIT ?",
        {after, int64_t{limit}});
  }

  absl::Status PutDatasets(std::span<const Dataset> datasets) override {
    const absl::MutexLock lock(mutex_);
    return connection_.InTransaction([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(
                                         mutex_) {
      for (const Dataset& dataset : datasets) {
        RETURN_IF_ERROR(connection_.Run(
            "REPLACE INTO datasets VALUES (?, ?, ?, ?)",
            {dataset.name, int64_t{dataset.version},
             int64_t{dataset.standing == Dataset::Standing::kPresent ? 1 : 0},
             SqliteConnection::Blob{EncodeDataset(dataset)}}));
      }
      return absl::OkStatus();
    });
  }

  absl::StatusOr<std::vector<Experiment>> ListExperiments(
      std::string_view after, int limit) override {
    std::vector<Experiment> experiments;
    const auto number = [](JobState state) {
      return static_cast<int64_t>(state);
    };
    const absl::MutexLock lock(mutex_);
    RETURN_IF_ERROR(connection_.Query(
        "SELECT experiment, count(*), sum(state = ?), sum(state = ?), "
        "sum(state = ?), max(id) FROM jobs "
        "WHERE experiment > ? AND experiment != '' AND last_id = id GROUP BY "
        "experiment ORDER BY experiment LIMIT ?",
        {number(JobState::kSucceeded), number(JobState::kFailed),
         number(JobState::kCancelled), after, int64_t{limit}},
        [&](SqliteConnection::Row row) {
          experiments.push_back({std::string(row.Bytes(0)), row.Integer(1),
                                 row.Integer(2), row.Integer(3), row.Integer(4),
                                 JobId{row.Integer(5)}});
          return true;
        }));
    return experiments;
  }

  absl::StatusOr<absl::Time> ExpiryHorizon() override {
    const absl::MutexLock lock(mutex_);
    ASSIGN_OR_RETURN(
        const std::optional<int64_t> horizon,
        connection_.QueryInteger("SELECT expiry_horizon_ns FROM cluster"));
    return horizon ? absl::FromUnixNanos(*horizon) : absl::InfinitePast();
  }

  absl::Status SetExpiryHorizon(absl::Time horizon) override {
    const absl::MutexLock lock(mutex_);
    return connection_.Run("UPDATE cluster SET expiry_horizon_ns = ?",
                           {absl::ToUnixNanos(horizon)});
  }

 private:
  absl::StatusOr<std::vector<Dataset>> SelectDatasets(
      std::string_view sql,
      std::initializer_list<SqliteConnection::Value> parameters) {
    std::vector<Dataset> datasets;
    const absl::MutexLock lock(mutex_);
    RETURN_IF_ERROR(At("a data set", SelectRecords(connection_, sql, parameters,
                                                   DecodeDataset, datasets)));
    return datasets;
  }

  absl::Mutex mutex_;
  SqliteConnection connection_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<Catalog>> OpenSqliteCatalog(const Path& path) {
  ASSIGN_OR_RETURN(SqliteConnection connection, SqliteConnection::Open(path));
  RETURN_IF_ERROR(connection.RunScript("PRAGMA synchronous = FULL"));
  return std::make_unique<SqliteCatalog>(std::move(connection));
}

}  // namespace muster::scheduler
