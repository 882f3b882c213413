#include "scheduler/store/sqlite_connection.h"

#include <sqlite3.h>

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "common/base/file.h"
#include "common/base/status.h"

namespace muster::scheduler {
namespace {

int Bind(sqlite3_stmt* statement, int index, const SqlValue& value) {
  if (value.index() == 0) return sqlite3_bind_null(statement, index);
  if (const auto* integer = std::get_if<int64_t>(&value))
    return sqlite3_bind_int64(statement, index, *integer);
  const auto* text = std::get_if<std::string_view>(&value);
  const std::string_view bytes =
      text != nullptr ? *text : std::get<Blob>(value).bytes;
  const char* data =
      bytes.empty() ? "" : bytes.data();  // A null pointer would bind NULL.
  return text != nullptr
             ? sqlite3_bind_text64(statement, index, data, bytes.size(),
                                   SQLITE_STATIC, SQLITE_UTF8)
             : sqlite3_bind_blob64(statement, index, data, bytes.size(),
                                   SQLITE_STATIC);
}

SqlValue ColumnOf(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER)
    return int64_t{sqlite3_column_int64(statement, column)};
  const auto* data =
      static_cast<const char*>(sqlite3_column_blob(statement, column));
  const std::string_view bytes(data, sqlite3_column_bytes(statement, column));
  return type == SQLITE_BLOB ? SqlValue(Blob{bytes}) : SqlValue(bytes);
}

class SqliteConnection final : public SqlConnection {
 public:
  SqliteConnection(Path path, sqlite3* database)
      : path_(std::move(path)), database_(database, sqlite3_close_v2) {}

  absl::Status Query(std::string_view sql, SqlValues parameters,
                     absl::FunctionRef<bool(SqlRow)> visit) override {
    ASSIGN_OR_RETURN(sqlite3_stmt* const statement, Prepare(sql));
    const absl::Cleanup reset = [statement] { sqlite3_reset(statement); };
    int index = 0;
    for (const SqlValue& value : parameters) {
      if (Bind(statement, ++index, value) != SQLITE_OK) return LastError();
    }
    absl::InlinedVector<SqlValue, 8> row(sqlite3_column_count(statement));
    while (true) {
      const int result = sqlite3_step(statement);
      if (result == SQLITE_DONE) return absl::OkStatus();
      if (result != SQLITE_ROW) return LastError();
      for (int column = 0; column < std::ssize(row); ++column)
        row[column] = ColumnOf(statement, column);
      if (!visit(SqlRow(row))) return absl::OkStatus();
    }
  }

  absl::Status Run(std::string_view sql, SqlValues parameters) override {
    return Query(sql, parameters, [](SqlRow) { return true; });
  }

  absl::Status RunScript(const std::string& sql) override {
    return sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr,
                        nullptr) == SQLITE_OK
               ? absl::OkStatus()
               : LastError();
  }

  absl::Status InTransaction(absl::FunctionRef<absl::Status()> body) override {
    // SQLite's own waiting polls, so a busy writer would starve the others.
    static absl::NoDestructor<absl::Mutex> one_writer;
    const absl::MutexLock lock(*one_writer);
    RETURN_IF_ERROR(Run("BEGIN IMMEDIATE", {}));
    absl::Status status = body();
    if (status.ok()) status = Run("COMMIT", {});
    // SQLite may have done so itself.
    if (!status.ok()) Run("ROLLBACK", {}).IgnoreError();
    return status;
  }

  absl::Status LastError() const {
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

 private:
  absl::StatusOr<sqlite3_stmt*> Prepare(std::string_view sql) {
    if (const auto known = statements_.find(sql); known != statements_.end())
      return known->second.get();
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v3(
            database_.get(), sql.data(), static_cast<int>(sql.size()),
            SQLITE_PREPARE_PERSISTENT, &statement, nullptr) != SQLITE_OK)
      return LastError();
    statements_.try_emplace(std::string(sql), statement, sqlite3_finalize);
    return statement;
  }

  Path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>,
           std::less<>>
      statements_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<SqlConnection>> ConnectToSqlite(
    const Path& path, SqliteAccess access) {
  sqlite3* database = nullptr;
  const int result =
      sqlite3_open_v2(path.c_str(), &database,
                      (access == SqliteAccess::kRead
                           ? SQLITE_OPEN_READONLY
                           : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE) |
                          SQLITE_OPEN_NOMUTEX,
                      nullptr);
  auto connection = std::make_unique<SqliteConnection>(path, database);
  if (result != SQLITE_OK) return connection->LastError();
  sqlite3_busy_timeout(database, 5000);
  // With less than FULL, a power cut can lose commits that were acknowledged.
  if (access == SqliteAccess::kWrite)
    RETURN_IF_ERROR(connection->RunScript("PRAGMA synchronous = FULL"));
  return connection;
}

}  // namespace muster::scheduler
