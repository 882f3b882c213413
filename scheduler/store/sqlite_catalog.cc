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
  SqliteCatalog(SqliteConnection connection, SqliteConnection counter)
      : connection_(std::move(connection)), counter_(std::move(counter)) {}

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
    return WriteEach(
        datasets, [](SqliteConnection& connection, const Dataset& dataset) {
          return connection.Run(
              "REPLACE INTO datasets VALUES (?, ?, ?, ?)",
              {dataset.name, int64_t{dataset.version},
               int64_t{dataset.standing == Dataset::Standing::kPresent ? 1 : 0},
               SqliteConnection::Blob{EncodeDataset(dataset)}});
        });
  }

  absl::StatusOr<std::vector<Experiment>> ListExperiments(
      std::string_view after, int limit) override {
    std::vector<Experiment> experiments;
    const auto number = [](JobState state) {
      return static_cast<int64_t>(state);
    };
    const absl::MutexLock lock(counter_mutex_);
    // An array's row counts for its elements that have none. If it has ended,
    // they were cancelled.
    RETURN_IF_ERROR(counter_.Query(
        R"sql(
        SELECT experiment, sum(count), sum(last_id = id AND state = ?1), sum(last_id = id AND state = ?2),
               sum(iif(last_id = id, state = ?3, state >= ?1) * count), max(id)
        FROM (SELECT *, iif(last_id = id, 1, last_id - id - (
                  SELECT count(*) FROM jobs AS made WHERE made.id > jobs.id AND made.id <= jobs.last_id)) AS count
              FROM jobs WHERE experiment > ?4 AND experiment != '')
        GROUP BY experiment ORDER BY experiment LIMIT ?5)sql",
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

  absl::StatusOr<std::vector<Session>> ListSessions() override {
    std::vector<Session> sessions;
    const absl::MutexLock lock(mutex_);
    RETURN_IF_ERROR(connection_.Query(
        "SELECT cookie_digest, key, token_digest, expire_time FROM sessions",
        {}, [&](SqliteConnection::Row row) {
          sessions.push_back({std::string(row.Bytes(0)),
                              std::string(row.Bytes(1)),
                              std::string(row.Bytes(2)),
                              absl::FromUnixSeconds(row.Integer(3))});
          return true;
        }));
    return sessions;
  }

  absl::Status AddSession(const Session& session) override {
    const absl::MutexLock lock(mutex_);
    return connection_.Run(
        "INSERT INTO sessions VALUES (?, ?, ?, ?)",
        {session.cookie_digest, session.key, session.token_digest,
         absl::ToUnixSeconds(session.expire_time)});
  }

  absl::Status RemoveSession(std::string_view cookie_digest) override {
    const absl::MutexLock lock(mutex_);
    return connection_.Run("DELETE FROM sessions WHERE cookie_digest = ?",
                           {cookie_digest});
  }

  absl::StatusOr<std::vector<AccessRecord>> ListAccess() override {
    std::vector<AccessRecord> records;
    const absl::MutexLock lock(mutex_);
    RETURN_IF_ERROR(connection_.Query(
        "SELECT kind, key, record FROM access", {},
        [&](SqliteConnection::Row row) {
          records.push_back({static_cast<AccessRecord::Kind>(row.Integer(0)),
                             std::string(row.Bytes(1)),
                             std::string(row.Bytes(2))});
          return true;
        }));
    return records;
  }

  absl::Status PutAccess(std::span<const AccessRecord> records) override {
    return WriteEach(
        records, [](SqliteConnection& connection, const AccessRecord& record) {
          const auto kind = static_cast<int64_t>(record.kind);
          return record.bytes
                     ? connection.Run("REPLACE INTO access VALUES (?, ?, ?)",
                                      {kind, record.key,
                                       SqliteConnection::Blob{*record.bytes}})
                     : connection.Run(
                           "DELETE FROM access WHERE kind = ? AND key = ?",
                           {kind, record.key});
        });
  }

  absl::StatusOr<bool> HasUpload(std::string_view owner,
                                 std::string_view digest) override {
    const absl::MutexLock lock(mutex_);
    ASSIGN_OR_RETURN(const std::optional<int64_t> found,
                     connection_.QueryInteger(
                         "SELECT 1 FROM uploads WHERE owner = ? AND digest = ?",
                         {owner, digest}));
    return found.has_value();
  }

  absl::StatusOr<int64_t> UploadedBytes(std::string_view owner) override {
    const absl::MutexLock lock(counter_mutex_);
    ASSIGN_OR_RETURN(
        const std::optional<int64_t> bytes,
        counter_.QueryInteger("SELECT sum(bytes) FROM uploads WHERE owner = ?",
                              {owner}));
    return bytes.value_or(0);
  }

  absl::StatusOr<std::vector<Upload>> ListUploads(const Upload& after,
                                                  int limit) override {
    std::vector<Upload> uploads;
    const absl::MutexLock lock(counter_mutex_);
    RETURN_IF_ERROR(counter_.Query(
        "SELECT owner, digest, bytes FROM uploads WHERE (owner, digest) > (?, "
        "?) ORDER BY owner, digest LIMIT ?",
        {after.owner, after.digest, int64_t{limit}},
        [&](SqliteConnection::Row row) {
          uploads.push_back({std::string(row.Bytes(0)),
                             std::string(row.Bytes(1)), row.Integer(2)});
          return true;
        }));
    return uploads;
  }

  absl::Status AddUploads(std::span<const Upload> uploads) override {
    return WriteEach(
        uploads, [](SqliteConnection& connection, const Upload& upload) {
          return connection.Run("REPLACE INTO uploads VALUES (?, ?, ?)",
                                {upload.owner, upload.digest, upload.bytes});
        });
  }

  absl::Status RemoveUploads(std::span<const Upload> uploads) override {
    return WriteEach(uploads,
                     [](SqliteConnection& connection, const Upload& upload) {
                       return connection.Run(
                           "DELETE FROM uploads WHERE owner = ? AND digest = ?",
                           {upload.owner, upload.digest});
                     });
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
  // In one transaction.
  template <typename Item, typename Write>
  absl::Status WriteEach(std::span<const Item> items, Write write) {
    const absl::MutexLock lock(mutex_);
    SqliteConnection& connection = connection_;
    return connection.InTransaction([&] {
      for (const Item& item : items) RETURN_IF_ERROR(write(connection, item));
      return absl::OkStatus();
    });
  }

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
  // For counting jobs, which submissions must not wait for.
  absl::Mutex counter_mutex_;
  SqliteConnection counter_ ABSL_GUARDED_BY(counter_mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<Catalog>> OpenSqliteCatalog(const Path& path) {
  ASSIGN_OR_RETURN(SqliteConnection connection, SqliteConnection::Open(path));
  RETURN_IF_ERROR(connection.RunScript("PRAGMA synchronous = FULL"));
  ASSIGN_OR_RETURN(SqliteConnection counter, SqliteConnection::Open(path));
  return std::make_unique<SqliteCatalog>(std::move(connection),
                                         std::move(counter));
}

}  // namespace muster::scheduler
