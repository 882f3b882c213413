#include "scheduler/store/schema.h"

#include <array>
#include <cstddef>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/process.h"
#include "common/base/status.h"

namespace muster::scheduler {
namespace {

// Entry N takes the format from version N to N + 1. Only ever append.
constexpr std::array kMigrations = {
    R"sql(
  CREATE TABLE cluster (
    id TEXT NOT NULL,
    skipped_id INTEGER NOT NULL,  -- No new job gets this id or a lower one.
    backup_time INTEGER,
    expiry_horizon_ns INTEGER
  ) STRICT;
  CREATE TABLE machines (name TEXT PRIMARY KEY, record BLOB NOT NULL) STRICT;
  CREATE TABLE queues (name TEXT PRIMARY KEY, record BLOB NOT NULL) STRICT;
  CREATE TABLE users (name TEXT PRIMARY KEY, record BLOB NOT NULL) STRICT;
  CREATE TABLE pools (name TEXT PRIMARY KEY, record BLOB NOT NULL) STRICT;
  CREATE TABLE rentals (
    node TEXT NOT NULL,
    start_time_ns INTEGER NOT NULL,
    end_time INTEGER NOT NULL,  -- As that of a job.
    record BLOB NOT NULL,
    PRIMARY KEY (node, start_time_ns)
  ) STRICT;
  CREATE INDEX rentals_by_end ON rentals (end_time);
  CREATE TABLE datasets (
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    present INTEGER NOT NULL,
    record BLOB NOT NULL,
    PRIMARY KEY (name, version)
  ) STRICT;
  CREATE TABLE sessions (
    cookie_digest TEXT PRIMARY KEY,
    key TEXT NOT NULL,
    token_digest TEXT NOT NULL,
    expire_time INTEGER NOT NULL
  ) STRICT;
  CREATE TABLE access (
    kind INTEGER NOT NULL,
    key TEXT NOT NULL,
    record BLOB NOT NULL,
    PRIMARY KEY (kind, key)
  ) STRICT;
  CREATE TABLE uploads (
    owner TEXT NOT NULL,
    digest TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (owner, digest)
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    state INTEGER NOT NULL,
    owner TEXT NOT NULL,
    request_id TEXT NOT NULL,
    experiment TEXT NOT NULL,
    name TEXT NOT NULL,
    queue TEXT NOT NULL,
    end_time INTEGER NOT NULL,  -- In seconds; the largest integer until it ends.
    last_id INTEGER NOT NULL,  -- Of an array's elements; otherwise its own.
    spec_id INTEGER NOT NULL,  -- The row that has its spec: its array's, or its own.
    progress BLOB NOT NULL,
    spec BLOB NOT NULL
  ) STRICT;
  CREATE INDEX arrays ON jobs (id) WHERE last_id > id;
  CREATE INDEX jobs_by_state ON jobs (state /*, id*/);
  CREATE INDEX jobs_by_experiment ON jobs (experiment /*, id*/) WHERE experiment != '';
  CREATE UNIQUE INDEX jobs_by_request ON jobs (owner, request_id) WHERE request_id != '';
)sql",
    // New rows hold the API's JobSpec, which an older Muster would misread.
    "UPDATE cluster SET id = id",
    R"sql(
  CREATE TABLE packs (id INTEGER PRIMARY KEY, record BLOB NOT NULL) STRICT;
  CREATE TABLE properties (
    job INTEGER NOT NULL,  -- 0 for the cluster's own.
    name TEXT NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (job, name)
  ) STRICT;
)sql",
    // With a space before and after each.
    "ALTER TABLE jobs ADD COLUMN tags TEXT NOT NULL DEFAULT ''"};

constexpr std::array kTables = {"cluster",   "machines", "queues",   "users",
                                "pools",     "rentals",  "datasets", "sessions",
                                "access",    "uploads",  "jobs",     "packs",
                                "properties"};

// What is in /* */ is for PostgreSQL, whose indices do not end with the id by
// themselves. "C" orders text by its bytes, as SQLite does.
std::string InDialect(std::string_view script, Dialect dialect) {
  if (dialect == Dialect::kSqlite) return std::string(script);
  return absl::StrReplaceAll(script, {{"INTEGER", "BIGINT"},
                                      {"BLOB", "BYTEA"},
                                      {"TEXT", "TEXT COLLATE \"C\""},
                                      {" STRICT", ""},
                                      {", WITHOUT ROWID", ""},
                                      {"/*", ""},
                                      {"*/", ""}});
}

absl::Status CopyTable(const std::string& table, SqlConnection& from,
                       SqlConnection& to) {
  RETURN_IF_ERROR(to.Run("DELETE FROM " + table, {}));
  std::string insert;
  absl::Status written;
  RETURN_IF_ERROR(from.Query("SELECT * FROM " + table, {}, [&](SqlRow row) {
    if (insert.empty()) {
      insert = absl::StrCat("INSERT INTO ", table, " VALUES (?");
      for (size_t i = 1; i < row.values().size(); ++i) insert += ", ?";
      insert += ")";
    }
    written = to.Run(insert, row.values());
    return written.ok();
  }));
  return written;
}

}  // namespace

int64_t CurrentFormat() { return std::ssize(kMigrations); }

absl::Status CheckFormat(std::string_view database, int64_t format) {
  if (format >= 0 && format <= CurrentFormat()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("the database ", database, " has format ", format,
                   ", and this Muster reads up to ", CurrentFormat(),
                   "; run the newer Muster that wrote it"));
}

absl::Status Migrate(SqlConnection& connection, Dialect dialect,
                     int64_t format) {
  for (const char* migration : std::span(kMigrations).subspan(format))
    RETURN_IF_ERROR(connection.RunScript(InDialect(migration, dialect)));
  if (format > 0) return absl::OkStatus();
  return connection.Run("INSERT INTO cluster (id, skipped_id) VALUES (?, 0)",
                        {RandomHex(8)});
}

absl::Status CopyTables(SqlConnection& from, SqlConnection& to) {
  for (const char* table : kTables) RETURN_IF_ERROR(CopyTable(table, from, to));
  return absl::OkStatus();
}

}  // namespace muster::scheduler
