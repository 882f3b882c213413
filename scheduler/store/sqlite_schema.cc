#include "scheduler/store/sqlite_schema.h"

#include <fcntl.h>

#include <array>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::scheduler {
namespace {

// Entry N takes the format from version N to N + 1. Only ever append.
constexpr std::array kMigrations = {R"sql(
  CREATE TABLE cluster (id TEXT NOT NULL, backup_time INTEGER, expiry_horizon_ns INTEGER) STRICT;
  CREATE TABLE machines (name TEXT PRIMARY KEY, machine BLOB NOT NULL) STRICT;
  CREATE TABLE queues (name TEXT PRIMARY KEY, queue BLOB NOT NULL) STRICT;
  CREATE TABLE users (name TEXT PRIMARY KEY, user BLOB NOT NULL) STRICT;
  CREATE TABLE datasets (
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    present INTEGER NOT NULL,
    dataset BLOB NOT NULL,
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
    id INTEGER PRIMARY KEY AUTOINCREMENT,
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
  CREATE INDEX jobs_by_state ON jobs (state);
  CREATE INDEX jobs_by_experiment ON jobs (experiment) WHERE experiment != '';
  CREATE UNIQUE INDEX jobs_by_request ON jobs (owner, request_id) WHERE request_id != '';
)sql"};

absl::Status Refusal(const Path& path, std::string_view cause) {
  return absl::DataLossError(absl::StrCat(
      "the database ", path.native(), " is damaged (", Printable(cause),
      "), and was left as it is; restore a backup with `muster restore`"));
}

// The check of the pages jumps about, which is several times slower from a cold
// disk. No connection may be open: closing the file would drop its locks.
void ReadIntoCache(const Path& path) {
  const absl::StatusOr<UniqueFd> file = Open(path, O_RDONLY);
  const int64_t size = file.ok() ? SizeOrZero(path) : 0;
  constexpr int64_t kStep =
      128 * kKiB;  // The kernel cuts a longer request short.
  for (int64_t offset = 0; offset < size; offset += kStep)
    posix_fadvise(file->get(), offset, kStep, POSIX_FADV_WILLNEED);
}

// It only reads, since a connection that may write would fold the log into a
// file that an expert might yet repair.
absl::Status Examine(const Path& path) {
  ReadIntoCache(path);
  ASSIGN_OR_RETURN(
      SqliteConnection connection,
      SqliteConnection::Open(path, SqliteConnection::Access::kRead));
  ASSIGN_OR_RETURN(const std::optional<int64_t> version,
                   connection.QueryInteger("PRAGMA user_version"));
  if (*version < 0 || *version > std::ssize(kMigrations)) {
    return absl::FailedPreconditionError(
        absl::StrCat("the database ", path.native(), " has format ", *version,
                     ", and this Muster reads up to ", kMigrations.size(),
                     "; run the newer Muster that wrote it"));
  }
  ASSIGN_OR_RETURN(
      const std::optional<int64_t> tables,
      connection.QueryInteger("SELECT count(*) FROM sqlite_schema"));
  if (*version == 0 && *tables > 0) {
    return absl::FailedPreconditionError(
        absl::StrCat(path.native(),
                     " is another program's database; move it away, or give "
                     "another --state-dir"));
  }
  std::string verdict;
  RETURN_IF_ERROR(connection.Query("PRAGMA quick_check(1)", {},
                                   [&](SqliteConnection::Row row) {
                                     verdict = row.Bytes(0);
                                     return false;
                                   }));
  if (verdict != "ok")
    return absl::DataLossError(verdict.substr(verdict.rfind('\n') + 1));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<SqliteConnection> OpenAndMigrate(const Path& path) {
  // SQLite would take a lone log for a leftover, and delete it.
  if (SizeOrZero(path) == 0 && SizeOrZero(path.native() + "-wal") > 0)
    return Refusal(path, "it is empty or gone, and its write-ahead log is not");
  // A journal is of the very first start, and only a writer can roll it back.
  const bool is_new =
      SizeOrZero(path) == 0 || Exists(path.native() + "-journal");
  if (const absl::Status examined = is_new ? absl::OkStatus() : Examine(path);
      !examined.ok()) {
    return absl::IsDataLoss(examined)
               ? Refusal(path, absl::StripPrefix(
                                   examined.message(),
                                   absl::StrCat("the database ", path.native(),
                                                " failed: ")))
               : examined;
  }
  ASSIGN_OR_RETURN(SqliteConnection connection, SqliteConnection::Open(path));
  // With less than FULL, a power cut can lose commits that were acknowledged.
  RETURN_IF_ERROR(connection.RunScript(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"));
  ASSIGN_OR_RETURN(const std::optional<int64_t> version,
                   connection.QueryInteger("PRAGMA user_version"));
  if (*version >= std::ssize(kMigrations)) return connection;
  RETURN_IF_ERROR(connection.InTransaction([&] {
    for (const char* migration : std::span(kMigrations).subspan(*version))
      RETURN_IF_ERROR(connection.RunScript(migration));
    if (*version == 0)
      RETURN_IF_ERROR(connection.Run("INSERT INTO cluster (id) VALUES (?)",
                                     {RandomHex(8)}));
    return connection.RunScript(
        absl::StrCat("PRAGMA user_version = ", kMigrations.size()).c_str());
  }));
  return connection;
}

}  // namespace muster::scheduler
