#include "scheduler/store/sqlite_database.h"

#include <fcntl.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "scheduler/store/schema.h"
#include "scheduler/store/sqlite_connection.h"

namespace muster::scheduler {
namespace {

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
  ASSIGN_OR_RETURN(const std::unique_ptr<SqlConnection> connection,
                   ConnectToSqlite(path, SqliteAccess::kRead));
  ASSIGN_OR_RETURN(const std::optional<int64_t> version,
                   connection->QueryInteger("PRAGMA user_version"));
  RETURN_IF_ERROR(CheckFormat(path.native(), *version));
  ASSIGN_OR_RETURN(
      const std::optional<int64_t> tables,
      connection->QueryInteger("SELECT count(*) FROM sqlite_schema"));
  if (*version == 0 && *tables > 0) {
    return absl::FailedPreconditionError(
        absl::StrCat(path.native(),
                     " is another program's database; move it away, or give "
                     "another --state-dir"));
  }
  ASSIGN_OR_RETURN(const std::string integrity,
                   connection->QueryText("PRAGMA quick_check(1)"));
  if (integrity != "ok")
    return absl::DataLossError(integrity.substr(integrity.rfind('\n') + 1));
  return absl::OkStatus();
}

class SqliteDatabase final : public Database {
 public:
  explicit SqliteDatabase(Path path) : path_(std::move(path)) {}

  absl::StatusOr<std::unique_ptr<SqlConnection>> Connect() override {
    return ConnectToSqlite(path_);
  }
  std::string IndexHint(std::string_view index) const override {
    return absl::StrCat(" INDEXED BY ", index);
  }
  absl::Status CopyTo(const Path& file) override {
    ASSIGN_OR_RETURN(const std::unique_ptr<SqlConnection> source,
                     ConnectToSqlite(path_, SqliteAccess::kRead));
    return source->Run("VACUUM INTO ?", {file.native()});
  }
  // The lock on its directory is all that it takes.
  absl::Status CheckLease() const override { return absl::OkStatus(); }

 private:
  const Path path_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const Path& path) {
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
  ASSIGN_OR_RETURN(const std::unique_ptr<SqlConnection> connection,
                   ConnectToSqlite(path));
  RETURN_IF_ERROR(connection->RunScript("PRAGMA journal_mode = WAL"));
  ASSIGN_OR_RETURN(const std::optional<int64_t> version,
                   connection->QueryInteger("PRAGMA user_version"));
  if (*version < CurrentFormat())
    RETURN_IF_ERROR(connection->InTransaction([&] {
      RETURN_IF_ERROR(Migrate(*connection, Dialect::kSqlite, *version));
      return connection->RunScript(
          absl::StrCat("PRAGMA user_version = ", CurrentFormat()));
    }));
  return std::make_unique<SqliteDatabase>(path);
}

}  // namespace muster::scheduler
