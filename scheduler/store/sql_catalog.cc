#include "scheduler/store/sql_catalog.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "common/base/status.h"
#include "scheduler/core/ids.h"
#include "scheduler/store/records.h"

namespace muster::scheduler {
namespace {

constexpr auto kOwnSecretsKind =
    static_cast<int64_t>(AccessRecord::Kind::kOwnSecrets);

class SqlCatalog final : public Catalog {
 public:
  SqlCatalog(std::unique_ptr<SqlConnection> connection,
             std::unique_ptr<SqlConnection> counter)
      : connection_(std::move(connection)), counter_(std::move(counter)) {}

  absl::StatusOr<std::vector<Dataset>> FindVersions(
      std::string_view name) override {
    if (name.empty())
      return SelectDatasets(
          "SELECT record FROM datasets ORDER BY name, version", {});
    return SelectDatasets(
        "SELECT record FROM datasets WHERE name = ? ORDER BY version", {name});
  }

  absl::StatusOr<std::vector<Dataset>> ListDatasets(std::string_view after,
                                                    int limit) override {
    return SelectDatasets(
        "SELECT record FROM datasets WHERE name > ? AND version = (SELECT "
        "max(version) FROM datasets AS same WHERE same.name = datasets.name "
        "AND present = 1) ORDER BY name LIMIT ?",
        {after, int64_t{limit}});
  }

  absl::Status PutDatasets(std::span<const Dataset> datasets) override {
    return WriteEach(
        datasets, [](SqlConnection& connection, const Dataset& dataset) {
          return connection.Run(
              "INSERT INTO datasets VALUES (?, ?, ?, ?) ON CONFLICT (name, "
              "version) DO UPDATE SET present = excluded.present, record = "
              "excluded.record",
              {dataset.name, int64_t{dataset.version},
               int64_t{dataset.state == Dataset::State::kPresent ? 1 : 0},
               Blob{EncodeDataset(dataset)}});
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
    RETURN_IF_ERROR(counter_->Query(
        R"sql(
        SELECT experiment, CAST(sum(size) AS BIGINT),
               count(*) FILTER (WHERE last_id = id AND state = ?1),
               count(*) FILTER (WHERE last_id = id AND state = ?2),
               CAST(sum(size) FILTER (WHERE state = ?3 OR (last_id > id AND state >= ?1)) AS BIGINT), max(id)
        FROM (SELECT id, last_id, state, experiment, CASE WHEN last_id = id THEN 1 ELSE last_id - id - (
                  SELECT count(*) FROM jobs AS made WHERE made.id > jobs.id AND made.id <= jobs.last_id) END AS size
              FROM jobs WHERE experiment > ?4 AND experiment != '') AS sized
        GROUP BY experiment ORDER BY experiment LIMIT ?5)sql",
        {number(JobState::kSucceeded), number(JobState::kFailed),
         number(JobState::kCancelled), after, int64_t{limit}},
        [&](SqlRow row) {
          experiments.push_back({std::string(row.Bytes(0)), row.Integer(1),
                                 row.Integer(2), row.Integer(3), row.Integer(4),
                                 JobId{row.Integer(5)}});
          return true;
        }));
    return experiments;
  }

  absl::Status ForEachPoolMachine(
      absl::Time ended_after,
      absl::FunctionRef<void(const PoolMachine&)> visit) override {
    absl::Status decoded;
    const absl::MutexLock lock(counter_mutex_);
    RETURN_IF_ERROR(
        counter_->Query("SELECT record FROM rentals WHERE end_time >= ?",
                        {absl::ToUnixSeconds(ended_after)}, [&](SqlRow row) {
                          const absl::StatusOr<PoolMachine> machine =
                              DecodePoolMachine(row.Bytes(0));
                          decoded = At("a pool's machine", machine.status());
                          if (machine.ok()) visit(*machine);
                          return machine.ok();
                        }));
    return decoded;
  }

  absl::StatusOr<std::vector<Session>> ListSessions() override {
    std::vector<Session> sessions;
    const absl::MutexLock lock(mutex_);
    RETURN_IF_ERROR(connection_->Query(
        "SELECT cookie_digest, key, token_digest, expire_time FROM sessions",
        {}, [&](SqlRow row) {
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
    return connection_->Write(
        "INSERT INTO sessions VALUES (?, ?, ?, ?)",
        {session.cookie_digest, session.key, session.token_digest,
         absl::ToUnixSeconds(session.expire_time)});
  }

  absl::Status RemoveSession(std::string_view cookie_digest) override {
    const absl::MutexLock lock(mutex_);
    return connection_->Write("DELETE FROM sessions WHERE cookie_digest = ?",
                              {cookie_digest});
  }

  absl::StatusOr<std::vector<AccessRecord>> ListAccess() override {
    std::vector<AccessRecord> records;
    const absl::MutexLock lock(mutex_);
    RETURN_IF_ERROR(connection_->Query(
        "SELECT kind, key, record FROM access WHERE kind < ?",
        {kOwnSecretsKind}, [&](SqlRow row) {
          records.push_back({static_cast<AccessRecord::Kind>(row.Integer(0)),
                             std::string(row.Bytes(1)),
                             std::string(row.Bytes(2))});
          return true;
        }));
    return records;
  }

  absl::StatusOr<std::vector<std::string>> ListOwnSecretsKeys() override {
    std::vector<std::string> keys;
    const absl::MutexLock lock(mutex_);
    RETURN_IF_ERROR(connection_->Query("SELECT key FROM access WHERE kind = ?",
                                       {kOwnSecretsKind}, [&](SqlRow row) {
                                         keys.emplace_back(row.Bytes(0));
                                         return true;
                                       }));
    return keys;
  }

  absl::StatusOr<std::optional<std::string>> FindOwnSecrets(
      std::string_view key) override {
    std::optional<std::string> record;
    const absl::MutexLock lock(mutex_);
    RETURN_IF_ERROR(connection_->Query(
        "SELECT record FROM access WHERE kind = ? AND key = ?",
        {kOwnSecretsKind, key}, [&](SqlRow row) {
          record = row.Bytes(0);
          return true;
        }));
    return record;
  }

  absl::Status PutAccess(std::span<const AccessRecord> records) override {
    return WriteEach(
        records, [](SqlConnection& connection, const AccessRecord& record) {
          const auto kind = static_cast<int64_t>(record.kind);
          return record.bytes
                     ? connection.Run(
                           "INSERT INTO access VALUES (?, ?, ?) ON CONFLICT "
                           "(kind, key) DO UPDATE SET record = excluded.record",
                           {kind, record.key, Blob{*record.bytes}})
                     : connection.Run(
                           "DELETE FROM access WHERE kind = ? AND key = ?",
                           {kind, record.key});
        });
  }

  absl::StatusOr<bool> HasUpload(std::string_view owner,
                                 std::string_view digest) override {
    const absl::MutexLock lock(mutex_);
    ASSIGN_OR_RETURN(const std::optional<int64_t> found,
                     connection_->QueryInteger(
                         "SELECT 1 FROM uploads WHERE owner = ? AND digest = ?",
                         {owner, digest}));
    return found.has_value();
  }

  absl::StatusOr<int64_t> UploadedBytes(std::string_view owner) override {
    const absl::MutexLock lock(counter_mutex_);
    ASSIGN_OR_RETURN(
        const std::optional<int64_t> bytes,
        counter_->QueryInteger(
            "SELECT CAST(sum(bytes) AS BIGINT) FROM uploads WHERE owner = ?",
            {owner}));
    return bytes.value_or(0);
  }

  absl::StatusOr<std::vector<Upload>> ListUploads(const Upload& after,
                                                  int limit) override {
    std::vector<Upload> uploads;
    const absl::MutexLock lock(counter_mutex_);
    RETURN_IF_ERROR(counter_->Query(
        "SELECT owner, digest, bytes FROM uploads WHERE (owner, digest) > (?, "
        "?) ORDER BY owner, digest LIMIT ?",
        {after.owner, after.digest, int64_t{limit}}, [&](SqlRow row) {
          uploads.push_back({std::string(row.Bytes(0)),
                             std::string(row.Bytes(1)), row.Integer(2)});
          return true;
        }));
    return uploads;
  }

  absl::Status AddUploads(std::span<const Upload> uploads) override {
    return WriteEach(
        uploads, [](SqlConnection& connection, const Upload& upload) {
          return connection.Run(
              "INSERT INTO uploads VALUES (?, ?, ?) ON CONFLICT (owner, "
              "digest) DO UPDATE SET bytes = excluded.bytes",
              {upload.owner, upload.digest, upload.bytes});
        });
  }

  absl::Status RemoveUploads(std::span<const Upload> uploads) override {
    return WriteEach(uploads,
                     [](SqlConnection& connection, const Upload& upload) {
                       return connection.Run(
                           "DELETE FROM uploads WHERE owner = ? AND digest = ?",
                           {upload.owner, upload.digest});
                     });
  }

  absl::StatusOr<std::optional<std::string>> FindProperty(
      JobId job, std::string_view name) override {
    ASSIGN_OR_RETURN(const std::vector<Property> found,
                     SelectProperties("SELECT job, name, value FROM properties "
                                      "WHERE job = ? AND name = ?",
                                      {Number(job), name}));
    return found.empty() ? std::nullopt : found.front().value;
  }

  absl::StatusOr<std::vector<Property>> ListProperties(
      JobId job, std::string_view prefix, std::string_view from) override {
    // No name has a later character than the tilde.
    return SelectProperties(
        "SELECT job, name, value FROM properties WHERE job = ? AND name >= ? "
        "AND name < ? ORDER BY name",
        {Number(job), absl::StrCat(prefix, from), absl::StrCat(prefix, "~")});
  }

  absl::StatusOr<std::vector<Property>> ListJobsProperties(
      JobId first, JobId last) override {
    return SelectProperties(
        "SELECT job, name, value FROM properties WHERE job >= ? AND job <= ?",
        {Number(first), Number(last)});
  }

  absl::Status PutProperties(std::span<const Property> properties) override {
    if (properties.empty()) return absl::OkStatus();
    return WriteEach(properties, [](SqlConnection& connection,
                                    const Property& property) {
      return property.value
                 ? connection.Run(
                       "INSERT INTO properties VALUES (?, ?, ?) ON CONFLICT "
                       "(job, name) DO UPDATE SET value = excluded.value",
                       {Number(property.job), property.name,
                        Blob{*property.value}})
                 : connection.Run(
                       "DELETE FROM properties WHERE job = ? AND name = ?",
                       {Number(property.job), property.name});
    });
  }

  absl::StatusOr<absl::Time> ExpiryHorizon() override {
    const absl::MutexLock lock(mutex_);
    ASSIGN_OR_RETURN(
        const std::optional<int64_t> horizon,
        connection_->QueryInteger("SELECT expiry_horizon_ns FROM cluster"));
    return horizon ? absl::FromUnixNanos(*horizon) : absl::InfinitePast();
  }

  absl::Status SetExpiryHorizon(absl::Time horizon) override {
    const absl::MutexLock lock(mutex_);
    return connection_->Write("UPDATE cluster SET expiry_horizon_ns = ?",
                              {absl::ToUnixNanos(horizon)});
  }

 private:
  // In one transaction.
  template <typename Item, typename Write>
  absl::Status WriteEach(std::span<const Item> items, Write write) {
    const absl::MutexLock lock(mutex_);
    SqlConnection& connection = *connection_;
    return connection.InTransaction([&] {
      for (const Item& item : items) RETURN_IF_ERROR(write(connection, item));
      return absl::OkStatus();
    });
  }

  absl::StatusOr<std::vector<Dataset>> SelectDatasets(std::string_view sql,
                                                      SqlValues parameters) {
    std::vector<Dataset> datasets;
    const absl::MutexLock lock(mutex_);
    RETURN_IF_ERROR(
        At("a data set",
           connection_->Select(sql, parameters, DecodeDataset, datasets)));
    return datasets;
  }

  absl::StatusOr<std::vector<Property>> SelectProperties(std::string_view sql,
                                                         SqlValues parameters) {
    std::vector<Property> properties;
    const absl::MutexLock lock(mutex_);
    RETURN_IF_ERROR(connection_->Query(sql, parameters, [&](SqlRow row) {
      properties.push_back({JobId{row.Integer(0)}, std::string(row.Bytes(1)),
                            std::string(row.Bytes(2))});
      return true;
    }));
    return properties;
  }

  absl::Mutex mutex_;
  const std::unique_ptr<SqlConnection> connection_ ABSL_PT_GUARDED_BY(mutex_);
  // For counting jobs, which submissions must not wait for.
  absl::Mutex counter_mutex_;
  const std::unique_ptr<SqlConnection> counter_
      ABSL_PT_GUARDED_BY(counter_mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<Catalog>> OpenCatalog(Database& database) {
  ASSIGN_OR_RETURN(auto connection, database.Connect());
  ASSIGN_OR_RETURN(auto counter, database.Connect());
  return std::make_unique<SqlCatalog>(std::move(connection),
                                      std::move(counter));
}

}  // namespace muster::scheduler
