#include "scheduler/store/postgres_database.h"

#include <optional>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "scheduler/store/schema.h"
#include "scheduler/store/sqlite_database.h"

namespace muster::scheduler {
namespace {

absl::Status MakeTablesIfEmpty(SqlConnection& connection,
                               const std::string& name) {
  // Two schedulers may start at once.
  RETURN_IF_ERROR(
      connection.RunScript("SELECT pg_advisory_xact_lock(hashtext('muster'))"));
  int64_t tables = 0;
  bool is_ours = false;
  RETURN_IF_ERROR(connection.Query(
      "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()", {},
      [&](SqlRow row) {
        ++tables;
        is_ours |= row.Bytes(0) == "muster_format";
        return true;
      }));
  if (is_ours) return absl::OkStatus();
  if (tables > 0)
    return absl::FailedPreconditionError(absl::StrCat(
        "the database ", name,
        " has another program's tables; give Muster an empty one"));
  ASSIGN_OR_RETURN(const std::string encoding,
                   connection.QueryText("SHOW server_encoding"));
  if (encoding != "UTF8" && encoding != "SQL_ASCII")
    return absl::FailedPreconditionError(
        absl::StrCat("the database ", name, " has the encoding ", encoding,
                     "; make it with `createdb --encoding UTF8`"));
  RETURN_IF_ERROR(connection.RunScript(absl::StrCat(
      Lease::kSchema,
      "; CREATE TABLE muster_format (format BIGINT NOT NULL, stage BIGINT NOT "
      "NULL); INSERT INTO muster_format VALUES (",
      CurrentFormat(), ", 0)")));
  return Migrate(connection, Dialect::kPostgres, 0);
}

}  // namespace

absl::StatusOr<PostgresDatabase::Facts> PostgresDatabase::Examine(
    const std::string& url) {
  ASSIGN_OR_RETURN(const std::string name, DescribePostgresUrl(url));
  const std::unique_ptr<SqlConnection> connection = ConnectToPostgres(url);
  RETURN_IF_ERROR(connection->InTransaction(
      [&] { return MakeTablesIfEmpty(*connection, name); }));
  Facts facts;
  RETURN_IF_ERROR(connection->Query(
      "SELECT format, stage FROM muster_format", {}, [&](SqlRow row) {
        facts = {row.Integer(0), static_cast<Stage>(row.Integer(1))};
        return false;
      }));
  RETURN_IF_ERROR(CheckFormat(name, facts.format));
  ASSIGN_OR_RETURN(facts.cluster_id,
                   connection->QueryText("SELECT id FROM cluster"));
  return facts;
}

absl::StatusOr<std::unique_ptr<PostgresDatabase>> PostgresDatabase::Open(
    const std::string& url, Lease::Options options) {
  ASSIGN_OR_RETURN(std::unique_ptr<Lease> lease,
                   Lease::Take(url, std::move(options)));
  auto database = absl::WrapUnique(new PostgresDatabase(url, std::move(lease)));
  // A newer leader may have migrated it during the wait.
  ASSIGN_OR_RETURN(const Facts facts, Examine(url));
  if (facts.format == CurrentFormat()) return database;
  ASSIGN_OR_RETURN(const auto connection, database->Connect());
  RETURN_IF_ERROR(connection->InTransaction([&] {
    RETURN_IF_ERROR(Migrate(*connection, Dialect::kPostgres, facts.format));
    return connection->Run("UPDATE muster_format SET format = ?",
                           {CurrentFormat()});
  }));
  return database;
}

absl::Status PostgresDatabase::SetStage(SqlConnection& connection,
                                        Stage stage) {
  return connection.Run("UPDATE muster_format SET stage = ?",
                        {static_cast<int64_t>(stage)});
}

absl::StatusOr<std::unique_ptr<SqlConnection>> PostgresDatabase::Connect() {
  return ConnectToPostgres(url_, lease_->MakeFence());
}

absl::Status PostgresDatabase::CopyTo(const Path& file) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Database> copy, OpenSqlite(file));
  ASSIGN_OR_RETURN(const std::unique_ptr<SqlConnection> to, copy->Connect());
  const std::unique_ptr<SqlConnection> from = ConnectToPostgres(url_);
  return from->InTransaction([&] {
    RETURN_IF_ERROR(from->RunScript(
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"));
    return to->InTransaction([&] { return CopyTables(*from, *to); });
  });
}

}  // namespace muster::scheduler
