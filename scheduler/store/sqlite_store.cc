#include "scheduler/store/sqlite_store.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "scheduler/core/restore.h"
#include "scheduler/store/records.h"
#include "scheduler/store/sqlite_connection.h"
#include "scheduler/store/sqlite_schema.h"

namespace muster::scheduler {
namespace {

using Blob = SqliteConnection::Blob;
using Row = SqliteConnection::Row;

constexpr std::string_view kSelectJobs =
    "SELECT id, owner, request_id, iif(spec_id = id, spec, (SELECT spec FROM "
    "jobs AS whole WHERE whole.id = jobs.spec_id)), progress FROM jobs ";

// A restored backup skips more ids than the cluster can have given out since:
// this many, and one for each millisecond, so that two restores of one backup
// do not meet either.
constexpr int64_t kIdsSkipped = 1'000'000;

struct Reader {
  explicit Reader(SqliteConnection opened) : connection(std::move(opened)) {}

  absl::Mutex mutex;
  SqliteConnection connection ABSL_GUARDED_BY(mutex);
};

class SqliteStore final : public Store {
 public:
  SqliteStore(Path path, SqliteConnection writer, SqliteConnection reader,
              SqliteConnection scanner, std::string cluster_id)
      : path_(std::move(path)),
        cluster_id_(std::move(cluster_id)),
        writer_(std::move(writer)),
        reader_(std::move(reader)),
        scanner_(std::move(scanner)) {}

  // Makes a backup safe to run on, the first time that it is opened.
  absl::Status FinishRestore() {
    ASSIGN_OR_RETURN(const std::optional<int64_t> backup_time,
                     writer_.QueryInteger("SELECT backup_time FROM cluster"));
    if (!backup_time) return absl::OkStatus();
    ASSIGN_OR_RETURN(SavedState saved, Load());
    const int64_t last_id =
        Number(saved.last_job_id) + kIdsSkipped +
        std::max<int64_t>(
            0, absl::ToUnixMillis(absl::Now()) - (*backup_time * 1000));
    return writer_.InTransaction([&] {
      for (Job& job : saved.live_jobs) {
        DistrustRestoredJob(job);
        RETURN_IF_ERROR(WriteJob(job));
      }
      RETURN_IF_ERROR(
          writer_.Run("DELETE FROM sqlite_sequence WHERE name = 'jobs'"));
      RETURN_IF_ERROR(writer_.Run(
          "INSERT INTO sqlite_sequence VALUES ('jobs', ?)", {last_id}));
      return writer_.Run("UPDATE cluster SET backup_time = NULL");
    });
  }

  const std::string& cluster_id() const override { return cluster_id_; }

  absl::StatusOr<SavedState> Load() override {
    SavedState saved;
    ASSIGN_OR_RETURN(saved.live_jobs,
                     SelectJobs(reader_, "WHERE state <= ?",
                                {static_cast<int64_t>(JobState::kStopping)}));
    const absl::MutexLock lock(reader_.mutex);
    ASSIGN_OR_RETURN(const std::optional<int64_t> last_id,
                     reader_.connection.QueryInteger(
                         "SELECT max(seq, coalesce((SELECT last_id FROM jobs "
                         "WHERE last_id > id ORDER BY id DESC LIMIT 1), 0)) "
                         "FROM sqlite_sequence WHERE name = 'jobs'"));
    saved.last_job_id = JobId{last_id.value_or(0)};
    RETURN_IF_ERROR(At("a node", SelectRecords(reader_.connection,
                                               "SELECT machine FROM machines",
                                               {}, DecodeNode, saved.nodes)));
    RETURN_IF_ERROR(At(
        "a queue", SelectRecords(reader_.connection, "SELECT queue FROM queues",
                                 {}, DecodeQueue, saved.queues)));
    RETURN_IF_ERROR(
        At("a user", SelectRecords(reader_.connection, "SELECT user FROM users",
                                   {}, DecodeUser, saved.users)));
    return saved;
  }

  absl::Status Commit(std::span<const Changes* const> batches) override {
    return writer_.InTransaction([&] {
      std::map<JobId, const Job*> latest;
      for (const Changes* changes : batches) {
        for (const Job& job : changes->jobs) latest[job.id] = &job;
        RETURN_IF_ERROR(WriteAllButJobs(*changes));
      }
      for (const auto& [id, job] : latest) RETURN_IF_ERROR(WriteJob(*job));
      return absl::OkStatus();
    });
  }

  absl::StatusOr<std::optional<Job>> FindJob(JobId id) override {
    // One query, so that it sees one instant.
    ASSIGN_OR_RETURN(
        std::vector<Job> jobs,
        SelectJobs(reader_,
                   "WHERE id = coalesce((SELECT id FROM jobs WHERE id = ?1), "
                   "(SELECT id FROM jobs INDEXED BY arrays WHERE id < ?1 AND "
                   "last_id > id ORDER BY id DESC LIMIT 1)) AND last_id >= ?1",
                   {Number(id)}));
    if (jobs.empty()) return std::nullopt;
    return jobs.front().id == id ? std::move(jobs.front())
                                 : jobs.front().ElementWithId(id);
  }

  absl::StatusOr<std::optional<JobId>> FindRequest(
      std::string_view owner, std::string_view request_id) override {
    const absl::MutexLock lock(reader_.mutex);
    ASSIGN_OR_RETURN(const std::optional<int64_t> id,
                     reader_.connection.QueryInteger(
                         "SELECT id FROM jobs WHERE owner = ? AND "
                         "request_id = ? AND request_id != ''",
                         {owner, request_id}));
    return id ? std::optional(JobId{*id}) : std::nullopt;
  }

  absl::StatusOr<std::vector<Job>> ListJobs(const JobQuery& query) override {
    const std::string_view experiment =
        query.experiment.empty() ? "?3 = ''"
                                 : "experiment = ?3 AND experiment != ''";
    const std::string_view filters =
        query.NeedsScan()
            ? "?4 IN ('', queue) AND ?5 IN ('', owner) AND end_time >= ?7 AND "
              "(?6 = '' OR instr(lower(name), ?6) OR instr(lower(experiment), "
              "?6) OR CAST(id AS TEXT) = ?6)"
            : "?7 IS NOT NULL";
    // One ordered scan of the index for each state, merged: a page costs the
    // same however many jobs match or do not.
    std::string ids;
    const auto add = [&](std::string_view state) {
      absl::StrAppend(&ids, ids.empty() ? "" : " UNION ALL ",
                      "SELECT id FROM jobs WHERE id < ?1 AND ", experiment,
                      state, " AND ", filters);
    };
    if (query.states.empty()) add("");
    for (int state = 1; state <= static_cast<int>(JobState::kCancelled);
         ++state) {
      if (std::ranges::count(query.states, static_cast<JobState>(state)) > 0)
        add(absl::StrCat(" AND state = ", state));
    }
    if (ids.empty()) return std::vector<Job>();
    return SelectJobs(
        query.NeedsScan() ? scanner_ : reader_,
        absl::StrCat("WHERE id IN (", ids,
                     " ORDER BY id DESC LIMIT ?2) ORDER BY id DESC"),
        {Number(query.before), int64_t{query.limit}, query.experiment,
         query.queue, query.owner, absl::AsciiStrToLower(query.search),
         absl::ToUnixSeconds(query.ended_after)},
        kMiB);
  }

  absl::Status WriteBackup(const Path& file) override {
    // On a connection of its own, so that it holds nobody up.
    ASSIGN_OR_RETURN(
        SqliteConnection source,
        SqliteConnection::Open(path_, SqliteConnection::Access::kRead));
    RETURN_IF_ERROR(source.Run("VACUUM INTO ?", {file.native()}));
    ASSIGN_OR_RETURN(SqliteConnection copy, SqliteConnection::Open(file));
    return copy.Run("UPDATE cluster SET backup_time = ?",
                    {absl::ToUnixSeconds(absl::Now())});
  }

 private:
  absl::Status WriteAllButJobs(const Changes& changes) {
    for (const NodeRecord& node : changes.nodes)
      RETURN_IF_ERROR(writer_.Run("REPLACE INTO machines VALUES (?, ?)",
                                  {node.machine.name, Blob{EncodeNode(node)}}));
    for (const std::string& name : changes.forgotten_nodes)
      RETURN_IF_ERROR(
          writer_.Run("DELETE FROM machines WHERE name = ?", {name}));
    for (const QueueRecord& queue : changes.queues)
      RETURN_IF_ERROR(writer_.Run("REPLACE INTO queues VALUES (?, ?)",
                                  {queue.name, Blob{EncodeQueue(queue)}}));
    for (const std::string& name : changes.removed_queues)
      RETURN_IF_ERROR(writer_.Run("DELETE FROM queues WHERE name = ?", {name}));
    for (const UserRecord& user : changes.users)
      RETURN_IF_ERROR(writer_.Run("REPLACE INTO users VALUES (?, ?)",
                                  {user.name, Blob{EncodeUser(user)}}));
    return absl::OkStatus();
  }

  absl::Status WriteJob(const Job& job) {
    return writer_.Run(
        "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON "
        "CONFLICT (id) DO UPDATE SET state = excluded.state, name = "
        "excluded.name, queue = excluded.queue, end_time = excluded.end_time, "
        "progress = excluded.progress, spec = excluded.spec",
        {Number(job.id), static_cast<int64_t>(job.State()), job.owner,
         job.request_id, job.spec->experiment, job.spec->name, job.spec->queue,
         absl::ToUnixSeconds(job.end_time.value_or(absl::InfiniteFuture())),
         Number(job.LastId()),
         Number(SharesSpec(job) ? job.element->array : job.id),
         Blob{EncodeProgress(job)},
         Blob{SharesSpec(job) ? "" : EncodeSpec(*job.spec)}});
  }

  static absl::StatusOr<std::vector<Job>> SelectJobs(
      Reader& reader, std::string_view condition,
      std::initializer_list<SqliteConnection::Value> parameters,
      int64_t budget_bytes = INT64_MAX) {
    std::vector<Job> jobs;
    absl::Status decoded;
    const absl::MutexLock lock(reader.mutex);
    RETURN_IF_ERROR(reader.connection.Query(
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

  const Path path_;
  const std::string cluster_id_;
  SqliteConnection writer_;
  Reader reader_;
  Reader scanner_;  // For slow queries, which submissions must not wait for.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const Path& path) {
  ASSIGN_OR_RETURN(SqliteConnection writer, OpenAndMigrate(path));
  ASSIGN_OR_RETURN(SqliteConnection reader, SqliteConnection::Open(path));
  ASSIGN_OR_RETURN(SqliteConnection scanner, SqliteConnection::Open(path));
  std::string cluster_id;
  RETURN_IF_ERROR(reader.Query("SELECT id FROM cluster", {}, [&](Row row) {
    cluster_id = row.Bytes(0);
    return false;
  }));
  auto store =
      std::make_unique<SqliteStore>(path, std::move(writer), std::move(reader),
                                    std::move(scanner), std::move(cluster_id));
  RETURN_IF_ERROR(store->FinishRestore());
  return store;
}

}  // namespace muster::scheduler
