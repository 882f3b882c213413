#include "scheduler/store/sql_store.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/restore.h"
#include "scheduler/store/catalog.h"
#include "scheduler/store/records.h"
#include "scheduler/store/sqlite_connection.h"

namespace muster::scheduler {
namespace {

constexpr std::string_view kSelectJobs =
    "SELECT id, owner, request_id, CASE WHEN spec_id = id THEN spec ELSE "
    "(SELECT spec FROM jobs AS whole WHERE whole.id = jobs.spec_id) END, "
    "progress FROM jobs ";
constexpr int64_t kNotEnded = INT64_MAX;

// A restored backup skips more ids than the cluster can have given out since:
// this many, and one for each millisecond, so that two restores of one backup
// do not meet either.
constexpr int64_t kIdsSkipped = 1'000'000;

struct Reader {
  absl::Mutex mutex;
  std::unique_ptr<SqlConnection> connection ABSL_PT_GUARDED_BY(mutex);
};

int64_t EndColumn(std::optional<absl::Time> end_time) {
  return end_time ? absl::ToUnixSeconds(*end_time) : kNotEnded;
}

class SqlStore final : public Store {
 public:
  explicit SqlStore(Database& database)
      : database_(database),
        last_array_(absl::StrCat("FROM jobs", database.IndexHint("arrays"),
                                 " WHERE id < ?1 AND last_id > id ORDER BY id "
                                 "DESC LIMIT 1")) {}

  absl::Status Connect() {
    ASSIGN_OR_RETURN(writer_, database_.Connect());
    for (Reader* reader : {&reader_, &finder_, &lister_, &scanner_}) {
      ASSIGN_OR_RETURN(reader->connection, database_.Connect());
    }
    ASSIGN_OR_RETURN(cluster_id_, writer_->QueryText("SELECT id FROM cluster"));
    return absl::OkStatus();
  }

  // Makes a backup safe to run on, the first time that it is opened.
  absl::Status FinishRestore() {
    ASSIGN_OR_RETURN(const std::optional<int64_t> backup_time,
                     writer_->QueryInteger("SELECT backup_time FROM cluster"));
    if (!backup_time) return absl::OkStatus();
    ASSIGN_OR_RETURN(SavedState saved, Load());
    const int64_t last_id =
        Number(saved.last_job_id) + kIdsSkipped +
        std::max<int64_t>(
            0, absl::ToUnixMillis(absl::Now()) - (*backup_time * 1000));
    return writer_->InTransaction([&] {
      for (Job& job : saved.live_jobs) {
        DistrustRestoredJob(job);
        RETURN_IF_ERROR(WriteJob(job));
      }
      for (PoolRecord& pool : saved.pools) {
        DistrustRestoredPool(pool);
        RETURN_IF_ERROR(Put("pools", pool.name, EncodePool(pool)));
      }
      return writer_->Run(
          "UPDATE cluster SET backup_time = NULL, skipped_id = ?", {last_id});
    });
  }

  const std::string& cluster_id() const override { return cluster_id_; }
  absl::Status CheckLease() const override { return database_.CheckLease(); }

  absl::StatusOr<SavedState> Load() override {
    SavedState saved;
    ASSIGN_OR_RETURN(saved.live_jobs,
                     SelectJobs(reader_, "WHERE state <= ?",
                                {static_cast<int64_t>(JobState::kStopping)}));
    const absl::MutexLock lock(reader_.mutex);
    SqlConnection& connection = *reader_.connection;
    ASSIGN_OR_RETURN(
        const std::optional<int64_t> last_id,
        connection.QueryInteger(
            absl::StrCat("SELECT max(id) FROM (SELECT max(id) AS id FROM jobs "
                         "UNION ALL SELECT skipped_id FROM cluster UNION ALL "
                         "SELECT (SELECT last_id ",
                         last_array_, ")) AS ids"),
            {INT64_MAX}));
    saved.last_job_id = JobId{last_id.value_or(0)};
    RETURN_IF_ERROR(
        At("a node", connection.Select("SELECT record FROM machines", {},
                                       DecodeNode, saved.nodes)));
    RETURN_IF_ERROR(
        At("a queue", connection.Select("SELECT record FROM queues", {},
                                        DecodeQueue, saved.queues)));
    RETURN_IF_ERROR(
        At("a user", connection.Select("SELECT record FROM users", {},
                                       DecodeUser, saved.users)));
    RETURN_IF_ERROR(
        At("a pool", connection.Select("SELECT record FROM pools", {},
                                       DecodePool, saved.pools)));
    RETURN_IF_ERROR(
        At("a pool's machine",
           connection.Select("SELECT record FROM rentals WHERE end_time = ?",
                             {kNotEnded}, DecodePoolMachine, saved.machines)));
    return saved;
  }

  absl::Status Commit(std::span<const Changes* const> batches) override {
    return writer_->InTransaction([&] {
      std::map<JobId, const Job*> latest;
      for (const Changes* changes : batches) {
        for (const Job& job : changes->jobs) latest[job.id] = &job;
        for (const Job& job : changes->relabelled_jobs) latest[job.id] = &job;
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
        SelectJobs(finder_,
                   absl::StrCat("WHERE id = coalesce((SELECT id FROM jobs "
                                "WHERE id = ?1), (SELECT id ",
                                last_array_, ")) AND last_id >= ?1"),
                   {Number(id)}));
    if (jobs.empty()) return std::nullopt;
    return jobs.front().id == id ? std::move(jobs.front())
                                 : jobs.front().ElementWithId(id);
  }

  absl::StatusOr<std::optional<JobId>> FindRequest(
      std::string_view owner, std::string_view request_id) override {
    const absl::MutexLock lock(reader_.mutex);
    ASSIGN_OR_RETURN(const std::optional<int64_t> id,
                     reader_.connection->QueryInteger(
                         "SELECT id FROM jobs WHERE owner = ? AND "
                         "request_id = ? AND request_id != ''",
                         {owner, request_id}));
    return id ? std::optional(JobId{*id}) : std::nullopt;
  }

  absl::StatusOr<std::vector<Job>> ListJobs(const JobQuery& query) override {
    const std::string_view experiment =
        query.experiment.empty() ? "?3 = ''"
                                 : "experiment = ?3 AND experiment != ''";
    std::string filters =
        query.NeedsScan()
            ? "?4 IN ('', queue) AND ?5 IN ('', owner) AND end_time >= ?7 AND "
              "(?6 = '' OR lower(name) LIKE ?8 ESCAPE '!' OR lower(experiment) "
              "LIKE ?8 ESCAPE '!' OR CAST(id AS TEXT) = ?6)"
            : "?8 IS NOT NULL";
    const std::string search = absl::AsciiStrToLower(query.search);
    const std::string pattern = absl::StrCat(
        "%",
        absl::StrReplaceAll(search, {{"!", "!!"}, {"%", "!%"}, {"_", "!_"}}),
        "%");
    std::vector<SqlValue> values = {Number(query.before),
                                    int64_t{query.limit},
                                    query.experiment,
                                    query.queue,
                                    query.owner,
                                    search,
                                    absl::ToUnixSeconds(query.ended_after),
                                    pattern};
    if (!query.name.empty()) {
      values.emplace_back(query.name);
      // Elements that share their array's spec have no name of their own.
      absl::StrAppend(&filters, " AND spec_id = id AND name = ?",
                      values.size());
    }
    for (const std::string& tag : query.tags) {
      values.emplace_back(tag);
      absl::StrAppend(&filters, " AND replace(tags, ' ' || ?", values.size(),
                      " || ' ', '') != tags");
    }
    // One ordered scan of the index for each state, merged: a page costs the
    // same however many jobs match or do not.
    std::string ids;
    const auto add = [&](std::string_view state) {
      absl::StrAppend(&ids, ids.empty() ? "" : " UNION ALL ",
                      "SELECT id FROM (SELECT id FROM jobs WHERE id < ?1 AND ",
                      experiment, state, " AND ", filters,
                      " ORDER BY id DESC LIMIT ?2) AS newest");
    };
    if (query.states.empty()) add("");
    for (int state = 1; state <= static_cast<int>(JobState::kCancelled);
         ++state) {
      if (std::ranges::count(query.states, static_cast<JobState>(state)) > 0)
        add(absl::StrCat(" AND state = ", state));
    }
    if (ids.empty()) return std::vector<Job>();
    return SelectJobs(
        query.NeedsScan() ? scanner_ : lister_,
        absl::StrCat("WHERE id IN (", ids,
                     " ORDER BY id DESC LIMIT ?2) ORDER BY id DESC"),
        values, kMiB);
  }

  absl::Status WriteBackup(const Path& file) override {
    RETURN_IF_ERROR(database_.CopyTo(file));
    ASSIGN_OR_RETURN(const std::unique_ptr<SqlConnection> copy,
                     ConnectToSqlite(file));
    RETURN_IF_ERROR(copy->Write(
        "UPDATE OR REPLACE properties SET name = ? WHERE job = 0 AND name = ?",
        {kFormerBucketProperty, kBucketProperty}));
    return copy->Write("UPDATE cluster SET backup_time = ?",
                       {absl::ToUnixSeconds(absl::Now())});
  }

 private:
  absl::Status Put(std::string_view table, const std::string& name,
                   const std::string& record) {
    return writer_->Run(
        absl::StrCat("INSERT INTO ", table,
                     " VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET record = "
                     "excluded.record"),
        {name, Blob{record}});
  }

  absl::Status Remove(std::string_view table,
                      const std::vector<std::string>& names) {
    for (const std::string& name : names)
      RETURN_IF_ERROR(writer_->Run(
          absl::StrCat("DELETE FROM ", table, " WHERE name = ?"), {name}));
    return absl::OkStatus();
  }

  absl::Status WriteAllButJobs(const Changes& changes) {
    for (const NodeRecord& node : changes.nodes)
      RETURN_IF_ERROR(Put("machines", node.info.name, EncodeNode(node)));
    for (const QueueRecord& queue : changes.queues)
      RETURN_IF_ERROR(Put("queues", queue.name, EncodeQueue(queue)));
    for (const UserRecord& user : changes.users)
      RETURN_IF_ERROR(Put("users", user.name, EncodeUser(user)));
    for (const PoolRecord& pool : changes.pools)
      RETURN_IF_ERROR(Put("pools", pool.name, EncodePool(pool)));
    for (const PoolMachine& machine : changes.machines)
      RETURN_IF_ERROR(writer_->Run(
          "INSERT INTO rentals VALUES (?, ?, ?, ?) ON CONFLICT (node, "
          "start_time_ns) DO UPDATE SET end_time = excluded.end_time, record = "
          "excluded.record",
          {machine.node, absl::ToUnixNanos(machine.start_time),
           EndColumn(machine.end_time), Blob{EncodePoolMachine(machine)}}));
    RETURN_IF_ERROR(Remove("machines", changes.forgotten_nodes));
    RETURN_IF_ERROR(Remove("queues", changes.removed_queues));
    return Remove("pools", changes.removed_pools);
  }

  absl::Status WriteJob(const Job& job) {
    // An array stands for its elements, unless one has tags of its own.
    const auto& tags = job.spec->message.tags();
    const bool has_tags =
        !tags.empty() && (!job.element || job.element->was_changed);
    return writer_->Run(
        "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON "
        "CONFLICT (id) DO UPDATE SET state = excluded.state, name = "
        "excluded.name, queue = excluded.queue, end_time = excluded.end_time, "
        "progress = excluded.progress, spec = excluded.spec, spec_id = "
        "excluded.spec_id, tags = excluded.tags",
        {Number(job.id), static_cast<int64_t>(job.State()), job.owner,
         job.request_id, job.spec->message.experiment(),
         job.spec->message.name(), job.spec->queue, EndColumn(job.end_time),
         Number(job.LastId()),
         Number(SharesSpec(job) ? job.element->array : job.id),
         Blob{EncodeProgress(job)},
         Blob{SharesSpec(job) ? "" : EncodeSpec(*job.spec)},
         has_tags ? absl::StrCat(" ", absl::StrJoin(tags, " "), " ") : ""});
  }

  static absl::StatusOr<std::vector<Job>> SelectJobs(
      Reader& reader, std::string_view condition, SqlValues parameters,
      int64_t budget_bytes = INT64_MAX) {
    std::vector<Job> jobs;
    absl::Status decoded;
    const absl::MutexLock lock(reader.mutex);
    RETURN_IF_ERROR(reader.connection->Query(
        absl::StrCat(kSelectJobs, condition), parameters, [&](SqlRow row) {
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

  Database& database_;
  const std::string last_array_;  // Of those below an id.
  std::string cluster_id_;
  std::unique_ptr<SqlConnection> writer_;
  // One for each kind of read, so that none waits for a slower kind.
  Reader reader_;  // The core's own.
  Reader finder_;
  Reader lister_;
  Reader scanner_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenStore(Database& database) {
  auto store = std::make_unique<SqlStore>(database);
  RETURN_IF_ERROR(store->Connect());
  RETURN_IF_ERROR(store->FinishRestore());
  return store;
}

}  // namespace muster::scheduler
