#include "scheduler/store/sqlite_connection.h"

#include <sqlite3.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace muster::scheduler {
namespace {

int Bind(sqlite3_stmt* statement, int index,
         const SqliteConnection::Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value))
    return sqlite3_bind_int64(statement, index, *integer);
  const auto* text = std::get_if<std::string_view>(&value);
  const std::string_view bytes =
      text != nullptr ? *text : std::get<SqliteConnection::Blob>(value).bytes;
  const char* data =
      bytes.empty() ? "" : bytes.data();  // A null pointer would bind NULL.
  return text != nullptr
             ? sqlite3_bind_text64(statement, index, data, bytes.size(),
                                   SQLITE_STATIC, SQLITE_UTF8)
             : sqlite3_bind_blob64(statement, index, data, bytes.size(),
                                   SQLITE_STATIC);
}

}  // namespace

int64_t SqliteConnection::Row::Integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

bool SqliteConnection::Row::IsNull(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}

std::string_view SqliteConnection::Row::Bytes(int column) const {
  const auto* data =
      static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

SqliteConnection::SqliteConnection(Path path, sqlite3* database)
    : path_(std::move(path)), database_(database, sqlite3_close_v2) {}

absl::StatusOr<SqliteConnection> SqliteConnection::Open(const Path& path,
                                                        Access access) {
  sqlite3* database = nullptr;
  const int result = sqlite3_open_v2(
      path.c_str(), &database,
      (access == Access::kRead ? SQLITE_OPEN_READONLY
                               : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE) |
          SQLITE_OPEN_NOMUTEX,
      nullptr);
  SqliteConnection connection(path, database);
  if (result != SQLITE_OK) return connection.LastError();
  sqlite3_busy_timeout(database, 5000);
  return connection;
}

absl::Status SqliteConnection::RunScript(const char* sql) {
  return sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr) ==
                 SQLITE_OK
             ? absl::OkStatus()
             : LastError();
}

absl::Status SqliteConnection::Run(std::string_view sql,
                                   std::initializer_list<Value> parameters) {
  return Query(sql, parameters, [](Row) { return true; });
}

absl::Status SqliteConnection::Query(std::string_view sql,
                                     std::initializer_list<Value> parameters,
                                     absl::FunctionRef<bool(Row)> visit) {
  auto prepared = statements_.find(sql);
  if (prepared == statements_.end()) {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v3(
            database_.get(), sql.data(), static_cast<int>(sql.size()),
            SQLITE_PREPARE_PERSISTENT, &statement, nullptr) != SQLITE_OK) {
      return LastError();
    }
    prepared =
        statements_.try_emplace(std::string(sql), statement, sqlite3_finalize)
            .first;
  }
  sqlite3_stmt* statement = prepared->second.get();
  const absl::Cleanup reset = [statement] { sqlite3_reset(statement); };
  int index = 0;
  for (const Value& value : parameters) {
    if (Bind(statement, ++index, value) != SQLITE_OK) return LastError();
  }
  while (true) {
    const int result = sqlite3_step(statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE) return LastError();
    if (result == SQLITE_DONE || !visit(Row(statement)))
      return absl::OkStatus();
  }
}

absl::StatusOr<std::optional<int64_t>> SqliteConnection::QueryInteger(
    std::string_view sql, std::initializer_list<Value> parameters) {
  std::optional<int64_t> integer;
  RETURN_IF_ERROR(Query(sql, parameters, [&](Row row) {
    if (!row.IsNull(0)) integer = row.Integer(0);
    return false;
  }));
  return integer;
}

absl::Status SqliteConnection::InTransaction(
    absl::FunctionRef<absl::Status()> body) {
  RETURN_IF_ERROR(Run("BEGIN IMMEDIATE"));
  absl::Status status = body();
  if (status.ok()) status = Run("COMMIT");
  // SQLite may have done so itself.
  if (!status.ok()) Run("ROLLBACK").IgnoreError();
  return status;
}

absl::Status SqliteConnection::LastError() const {
  const int code = sqlite3_errcode(database_.get());
  const std::string message =
      absl::StrCat("the database ", path_.native(),
                   " failed: ", sqlite3_errmsg(database_.get()));
  if (code == SQLITE_FULL)
    return absl::ResourceExhaustedError(
        absl::StrCat("the scheduler's disk is full, so nothing was changed; "
                     "make room beside ",
                     path_.native()));
  return code == SQLITE_CORRUPT || code == SQLITE_NOTADB
             ? absl::DataLossError(message)
             : absl::UnavailableError(message);
}

}  // namespace muster::scheduler
