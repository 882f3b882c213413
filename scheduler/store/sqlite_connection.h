#ifndef MUSTER_SCHEDULER_STORE_SQLITE_CONNECTION_H_
#define MUSTER_SCHEDULER_STORE_SQLITE_CONNECTION_H_

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"

struct sqlite3;
struct sqlite3_stmt;

namespace muster::scheduler {

// A connection to SQLite that keeps its prepared statements. One thread at a
// time may use it.
class SqliteConnection {
 public:
  struct Blob {
    std::string_view bytes;
  };
  using Value = std::variant<int64_t, std::string_view, Blob>;

  // Valid until the next row.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t Integer(int column) const;
    bool IsNull(int column) const;
    std::string_view Bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  enum class Access : uint8_t { kRead, kWrite };

  static absl::StatusOr<SqliteConnection> Open(const Path& path,
                                               Access access = Access::kWrite);

  // Runs statements that have no parameters.
  absl::Status RunScript(const char* sql);
  absl::Status Run(std::string_view sql,
                   std::initializer_list<Value> parameters = {});
  // Calls `visit` for each row, until it returns false.
  absl::Status Query(std::string_view sql,
                     std::initializer_list<Value> parameters,
                     absl::FunctionRef<bool(Row)> visit);

  // The first column of the first row, if there is a row and it is not NULL.
  absl::StatusOr<std::optional<int64_t>> QueryInteger(
      std::string_view sql, std::initializer_list<Value> parameters = {});
  // Runs `body` in a transaction, which is rolled back if anything fails.
  absl::Status InTransaction(absl::FunctionRef<absl::Status()> body);

 private:
  SqliteConnection(Path path, sqlite3* database);

  absl::Status LastError() const;

  Path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>,
           std::less<>>
      statements_;
};

// Decodes the first column of each row into `records`.
template <typename Record>
absl::Status SelectRecords(
    SqliteConnection& connection, std::string_view sql,
    std::initializer_list<SqliteConnection::Value> parameters,
    absl::StatusOr<Record> (*decode)(std::string_view),
    std::vector<Record>& records) {
  absl::Status decoded;
  const absl::Status queried =
      connection.Query(sql, parameters, [&](SqliteConnection::Row row) {
        absl::StatusOr<Record> record = decode(row.Bytes(0));
        decoded = record.status();
        if (decoded.ok()) records.push_back(*std::move(record));
        return decoded.ok();
      });
  return queried.ok() ? decoded : queried;
}

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_SQLITE_CONNECTION_H_
