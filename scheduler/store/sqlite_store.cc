#include "scheduler/store/sqlite_store.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "scheduler/store/records.h"
#include "scheduler/store/sqlite_connection.h"

namespace muster::scheduler {
namespace {

using Blob = SqliteConnection::Blob;
using Row = SqliteConnection::Row;

// Entry N takes the format from version N to N + 1. Only ever append.
constexpr std::array kMigrations = {R"sql(
  CREATE TABLE cluster (id TEXT NOT NULL) STRICT;
  CREATE TABLE machines (name TEXT PRIMARY KEY, machine BLOB NOT NULL) STRICT;
  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    state INTEGER NOT NULL,
    owner TEXT NOT NULL,
    request_id TEXT NOT NULL,
    experiment TEXT NOT NULL,
    progress BLOB NOT NULL,
    spec BLOB NOT NULL
  ) STRICT;
  CREATE INDEX jobs_by_state ON jobs (state);
  CREATE INDEX jobs_by_experiment ON jobs (experiment) WHERE experiment != '';
  CREATE UNIQUE INDEX jobs_by_request ON jobs (owner, request_id) WHERE request_id != '';
)sql"};

constexpr std::string_view kSelectJobs =
    "SELECT id, owner, request_id, spec, progress FROM jobs ";

// Runs `body` in a transaction, which is rolled back if anything fails.
absl::Status InTransaction(SqliteConnection& connection,
                           absl::FunctionRef<absl::Status()> body) {
  RETURN_IF_ERROR(connection.Run("BEGIN IMMEDIATE"));
  absl::Status status = body();
  if (status.ok()) status = connection.Run("COMMIT");
  if (!status.ok())
    connection.Run("ROLLBACK")
        .IgnoreError();  // SQLite may have done so itself.
  return status;
}

absl::StatusOr<std::optional<int64_t>> QueryInteger(
    SqliteConnection& connection, std::string_view sql,
    std::initializer_list<SqliteConnection::Value> parameters = {}) {
  std::optional<int64_t> integer;
  RETURN_IF_ERROR(connection.Query(sql, parameters, [&](Row row) {
    integer = row.Integer(0);
    return false;
  }));
  return integer;
}

absl::Status Migrate(SqliteConnection& connection, const Path& path) {
  ASSIGN_OR_RETURN(const std::optional<int64_t> version,
                   QueryInteger(connection, "PRAGMA user_version"));
  if (*version < 0 || *version > std::ssize(kMigrations)) {
    return absl::FailedPreconditionError(
        absl::StrCat("the database ", path.native(), " has format ", *version,
                     ", and this Muster reads up to ", kMigrations.size(),
                     "; run the newer Muster that wrote it"));
  }
  // With less than FULL, a power cut can lose commits that were acknowledged.
  RETURN_IF_ERROR(connection.RunScript(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"));
  if (*version == std::ssize(kMigrations)) return absl::OkStatus();
  return InTransaction(connection, [&] {
    for (const char* migration : std::span(kMigrations).subspan(*version))
      RETURN_IF_ERROR(connection.RunScript(migration));
    if (*version == 0)
      RETURN_IF_ERROR(
          connection.Run("INSERT INTO cluster VALUES (?)", {RandomHex(8)}));
    return connection.RunScript(
        absl::StrCat("PRAGMA user_version = ", kMigrations.size()).c_str());
  });
}

class SqliteStore final : public Store {
 public:
  SqliteStore(SqliteConnection writer, SqliteConnection reader,
              std::string cluster_id)
      : cluster_id_(std::move(cluster_id)),
        writer_(std::move(writer)),
        reader_(std::move(reader)) {}

  const std::string& cluster_id() const override { return cluster_id_; }

  absl::StatusOr<SavedState> Load() override {
    SavedState saved;
    ASSIGN_OR_RETURN(saved.live_jobs,
                     SelectJobs("WHERE state <= ?",
                                {static_cast<int64_t>(JobState::kStopping)}));
    const absl::MutexLock lock(reader_mutex_);
    ASSIGN_OR_RETURN(
        const std::optional<int64_t> last_id,
        QueryInteger(reader_,
                     "SELECT seq FROM sqlite_sequence WHERE name = 'jobs'"));
    saved.last_job_id = JobId{last_id.value_or(0)};
    absl::Status decoded;
    RETURN_IF_ERROR(
        reader_.Query("SELECT machine FROM machines", {}, [&](Row row) {
          absl::StatusOr<Machine> machine = DecodeMachine(row.Bytes(0));
          decoded = machine.status();
          if (decoded.ok()) saved.machines.push_back(*std::move(machine));
          return decoded.ok();
        }));
    RETURN_IF_ERROR(decoded);
    return saved;
  }

  absl::Status Commit(std::span<const Changes* const> batches) override {
    return InTransaction(writer_, [&] {
      std::map<JobId, const Job*> latest;
      for (const Changes* changes : batches) {
        for (const Job& job : changes->jobs) latest[job.id] = &job;
        for (const Machine& machine : changes->machines) {
          RETURN_IF_ERROR(
              writer_.Run("REPLACE INTO machines VALUES (?, ?)",
                          {machine.name, Blob{EncodeMachine(machine)}}));
        }
        for (const std::string& name : changes->forgotten_machines)
          RETURN_IF_ERROR(
              writer_.Run("DELETE FROM machines WHERE name = ?", {name}));
      }
      for (const auto& [id, job] : latest) RETURN_IF_ERROR(WriteJob(*job));
      return absl::OkStatus();
    });
  }

  absl::StatusOr<std::optional<Job>> FindJob(JobId id) override {
    ASSIGN_OR_RETURN(std::vector<Job> jobs,
                     SelectJobs("WHERE id = ?", {Number(id)}));
    return jobs.empty() ? std::nullopt : std::optional(std::move(jobs.front()));
  }

  absl::StatusOr<std::optional<JobId>> FindRequest(
      std::string_view owner, std::string_view request_id) override {
    const absl::MutexLock lock(reader_mutex_);
    ASSIGN_OR_RETURN(const std::optional<int64_t> id,
                     QueryInteger(reader_,
                                  "SELECT id FROM jobs WHERE owner = ? AND "
                                  "request_id = ? AND request_id != ''",
                                  {owner, request_id}));
    return id ? std::optional(JobId{*id}) : std::nullopt;
  }

  absl::StatusOr<std::vector<Job>> ListJobs(const JobQuery& query) override {
    const std::string_view experiment =
        query.experiment.empty() ? "?3 = ''"
                                 : "experiment = ?3 AND experiment != ''";
    // One ordered scan of the index for each state, merged: a page costs the
    // same however many jobs match or do not.
    std::string ids;
    const auto add = [&](std::string_view state) {
      absl::StrAppend(&ids, ids.empty() ? "" : " UNION ALL ",
                      "SELECT id FROM jobs WHERE id < ?1 AND ", experiment,
                      state);
    };
    if (query.states.empty()) add("");
    for (int state = 1; state <= static_cast<int>(JobState::kCancelled);
         ++state) {
      if (std::ranges::count(query.states, static_cast<JobState>(state)) > 0)
        add(absl::StrCat(" AND state = ", state));
    }
    if (ids.empty()) return std::vector<Job>();
    return SelectJobs(
        absl::StrCat("WHERE id IN (", ids,
                     " ORDER BY id DESC LIMIT ?2) ORDER BY id DESC"),
        {Number(query.before), int64_t{query.limit}, query.experiment}, kMiB);
  }

 private:
  absl::Status WriteJob(const Job& job) {
    return writer_.Run(
        "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO "
        "UPDATE SET state = excluded.state, progress = excluded.progress",
        {Number(job.id), static_cast<int64_t>(job.State()), job.owner,
         job.request_id, job.spec->experiment, Blob{EncodeProgress(job)},
         Blob{EncodeSpec(*job.spec)}});
  }

  absl::StatusOr<std::vector<Job>> SelectJobs(
      std::string_view condition,
      std::initializer_list<SqliteConnection::Value> parameters,
      int64_t budget_bytes = INT64_MAX) {
    std::vector<Job> jobs;
    absl::Status decoded;
    const absl::MutexLock lock(reader_mutex_);
    RETURN_IF_ERROR(reader_.Query(
        absl::StrCat(kSelectJobs, condition), parameters, [&](Row row) {
          absl::StatusOr<Job> job = DecodeJob(row.Bytes(3), row.Bytes(4));
          if (!job.ok()) {
            decoded = At(absl::StrCat("job ", row.Integer(0)), job.status());
            return false;
          }
          job->id = JobId{row.Integer(0)};
          job->owner = row.Bytes(1);
          job->request_id = row.Bytes(2);
          jobs.push_back(*std::move(job));
          budget_bytes -= std::ssize(row.Bytes(3)) + std::ssize(row.Bytes(4));
          return budget_bytes > 0;
        }));
    RETURN_IF_ERROR(decoded);
    return jobs;
  }

  const std::string cluster_id_;
  SqliteConnection writer_;
  absl::Mutex reader_mutex_;
  SqliteConnection reader_ ABSL_GUARDED_BY(reader_mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const Path& path) {
  ASSIGN_OR_RETURN(SqliteConnection writer, SqliteConnection::Open(path));
  RETURN_IF_ERROR(Migrate(writer, path));
  ASSIGN_OR_RETURN(SqliteConnection reader, SqliteConnection::Open(path));
  std::string cluster_id;
  RETURN_IF_ERROR(reader.Query("SELECT id FROM cluster", {}, [&](Row row) {
    cluster_id = row.Bytes(0);
    return false;
  }));
  return std::make_unique<SqliteStore>(std::move(writer), std::move(reader),
                                       std::move(cluster_id));
}

}  // namespace muster::scheduler
