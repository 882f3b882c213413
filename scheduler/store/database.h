// What the store and the catalog need of SQLite or PostgreSQL. They write SQL
// that both take, with parameters as `?` or `?1`.

#ifndef MUSTER_SCHEDULER_STORE_DATABASE_H_
#define MUSTER_SCHEDULER_STORE_DATABASE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "common/base/file.h"
#include "common/base/status.h"

namespace muster::scheduler {

struct Blob {
  std::string_view bytes;
};
using SqlValue = std::variant<std::monostate, int64_t, std::string_view, Blob>;
using SqlValues = absl::Span<const SqlValue>;

// Valid until the next row.
class SqlRow {
 public:
  explicit SqlRow(SqlValues values) : values_(values) {}

  SqlValues values() const { return values_; }
  bool IsNull(int column) const { return values_[column].index() == 0; }
  // These give 0 and "" for a value of another type.
  int64_t Integer(int column) const {
    const auto* integer = std::get_if<int64_t>(&values_[column]);
    return integer == nullptr ? 0 : *integer;
  }
  std::string_view Bytes(int column) const {
    if (const auto* blob = std::get_if<Blob>(&values_[column]))
      return blob->bytes;
    const auto* text = std::get_if<std::string_view>(&values_[column]);
    return text == nullptr ? std::string_view() : *text;
  }

 private:
  SqlValues values_;
};

// It keeps its prepared statements. One thread at a time may use it.
class SqlConnection {
 public:
  virtual ~SqlConnection() = default;

  // Calls `visit` for each row, until it returns false.
  virtual absl::Status Query(std::string_view sql, SqlValues parameters,
                             absl::FunctionRef<bool(SqlRow)> visit) = 0;
  // In a transaction, its failure may show only at the end.
  virtual absl::Status Run(std::string_view sql, SqlValues parameters) = 0;
  // Runs statements that have no parameters.
  virtual absl::Status RunScript(const std::string& sql) = 0;
  // Every write goes through this, since it is what checks the lease. It is
  // rolled back if anything fails.
  virtual absl::Status InTransaction(
      absl::FunctionRef<absl::Status()> body) = 0;

  absl::Status Write(std::string_view sql, SqlValues parameters) {
    return InTransaction([&] { return Run(sql, parameters); });
  }
  // The first column of the first row, if there is a row and it is not NULL.
  absl::StatusOr<std::optional<int64_t>> QueryInteger(
      std::string_view sql, SqlValues parameters = {}) {
    std::optional<int64_t> integer;
    RETURN_IF_ERROR(Query(sql, parameters, [&](SqlRow row) {
      if (!row.IsNull(0)) integer = row.Integer(0);
      return false;
    }));
    return integer;
  }
  absl::StatusOr<std::string> QueryText(std::string_view sql) {
    std::string text;
    RETURN_IF_ERROR(Query(sql, {}, [&](SqlRow row) {
      text = row.Bytes(0);
      return false;
    }));
    return text;
  }
  // Decodes the first column of each row into `records`.
  template <typename Record>
  absl::Status Select(std::string_view sql, SqlValues parameters,
                      absl::StatusOr<Record> (*decode)(std::string_view),
                      std::vector<Record>& records) {
    absl::Status decoded;
    RETURN_IF_ERROR(Query(sql, parameters, [&](SqlRow row) {
      absl::StatusOr<Record> record = decode(row.Bytes(0));
      decoded = record.status();
      if (decoded.ok()) records.push_back(*std::move(record));
      return decoded.ok();
    }));
    return decoded;
  }
};

// A database in the current format. Safe for any number of threads, and it must
// outlive its connections.
class Database {
 public:
  virtual ~Database() = default;

  virtual absl::StatusOr<std::unique_ptr<SqlConnection>> Connect() = 0;
  // What follows a table's name to make a query use this index.
  virtual std::string IndexHint(std::string_view index) const = 0;
  // As of one instant, beside commits, into a new SQLite file.
  virtual absl::Status CopyTo(const Path& file) = 0;
  // As in Store.
  virtual absl::Status CheckLease() const = 0;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_DATABASE_H_
