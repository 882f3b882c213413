#include "scheduler/store/postgres_connection.h"

#include <endian.h>
#include <libpq-fe.h>

#include <array>
#include <cstring>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace muster::scheduler {
namespace {

// As in the catalog pg_type, where they never change.
constexpr Oid kBytea = 17;
constexpr Oid kInt8 = 20;
constexpr Oid kInt4 = 23;
constexpr Oid kText = 25;
constexpr int kBinary = 1;
// Their answers are read after so many statements.
constexpr int kLongestPipeline = 1000;

// Every query is written for an index, also while its table is still small. A
// commit must be on the disk, and any stricter setting of the server's stays.
constexpr char kSessionSettings[] =
    "SET enable_seqscan = off; SET jit = off; "
    "SET default_transaction_isolation = 'read committed'; "
    "SELECT set_config('synchronous_commit', 'on', false) "
    "WHERE current_setting('synchronous_commit') = 'off'";

using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

// The URL comes last, so that it overrides the rest.
template <typename Function>
auto WithParameters(const std::string& url, Function function) {
  constexpr std::array<const char*, 8> kKeys = {
      "connect_timeout",           "keepalives_idle",
      "keepalives_interval",       "tcp_user_timeout",
      "fallback_application_name", "dbname",
      "client_encoding",           nullptr};
  const std::array<const char*, 8> values = {
      "5", "5", "2", "15000", "muster-scheduler", url.c_str(), "UTF8", nullptr};
  return function(kKeys.data(), values.data(), /*expand_dbname=*/1);
}

std::string WithNumberedParameters(std::string_view sql) {
  std::string numbered;
  int count = 0;
  for (size_t at = 0; at < sql.size(); ++at) {
    numbered += sql[at] == '?' ? '$' : sql[at];
    if (sql[at] == '?' &&
        (at + 1 == sql.size() || !absl::ascii_isdigit(sql[at + 1])))
      absl::StrAppend(&numbered, ++count);
  }
  return numbered;
}

// PostgreSQL's text cannot hold a NUL, and one in a request must not fail the
// commit that it shares with others. This keeps the order of texts.
constexpr std::string_view kNul("\0", 1);
std::string EscapeText(std::string_view text) {
  return absl::StrReplaceAll(text, {{kNul, "\1\1"}, {"\1", "\1\2"}});
}
std::string UnescapeText(std::string_view text) {
  return absl::StrReplaceAll(text, {{"\1\1", kNul}, {"\1\2", "\1"}});
}

// In libpq's binary form.
struct Parameters {
  explicit Parameters(SqlValues values) {
    for (const SqlValue& value : values) {
      if (const auto* integer = std::get_if<int64_t>(&value)) {
        const uint64_t swapped = htobe64(*integer);
        Add(kInt8, held.emplace_back(reinterpret_cast<const char*>(&swapped),
                                     sizeof(swapped)));
      } else if (const auto* text = std::get_if<std::string_view>(&value)) {
        Add(kText, held.emplace_back(EscapeText(*text)));
      } else if (const auto* blob = std::get_if<Blob>(&value)) {
        Add(kBytea, blob->bytes.empty() ? "" : blob->bytes);
      } else {
        Add(0, {});
      }
    }
  }

  void Add(Oid type, std::string_view bytes) {
    types.push_back(type);
    data.push_back(bytes.data());
    lengths.push_back(static_cast<int>(bytes.size()));
    formats.push_back(kBinary);
  }

  std::deque<std::string> held;
  std::vector<Oid> types;
  std::vector<const char*> data;
  std::vector<int> lengths;
  std::vector<int> formats;
};

SqlValue CellOf(const PGresult* row, int column, std::string& held) {
  if (PQgetisnull(row, 0, column) != 0) return {};
  const std::string_view bytes(PQgetvalue(row, 0, column),
                               PQgetlength(row, 0, column));
  const Oid type = PQftype(row, column);
  if (type == kBytea) return Blob{bytes};
  if (type != kInt8 && type != kInt4) return held = UnescapeText(bytes);
  uint64_t integer = 0;
  std::memcpy(&integer, bytes.data(), bytes.size());
  return static_cast<int64_t>(be64toh(integer)) >> (type == kInt4 ? 32 : 0);
}

// The statements of a transaction go out without a wait for each answer, so it
// takes two round trips whatever its size. Any failure ends the connection,
// which rolls back what was begun.
class PostgresConnection final : public SqlConnection {
 public:
  PostgresConnection(std::string url, Fence fence)
      : url_(std::move(url)), fence_(std::move(fence)) {}

  absl::Status Query(std::string_view sql, SqlValues parameters,
                     absl::FunctionRef<bool(SqlRow)> visit) override {
    bool has_visited = false;
    return RetryWhileUnavailable(has_visited, [&] {
      RETURN_IF_ERROR(ReadPipeline());
      RETURN_IF_ERROR(Send(sql, parameters));
      PQsetSingleRowMode(connection_.get());
      absl::Status status;
      bool wants_more = true;
      while (const Result result = NextResult()) {
        status.Update(StatusOf(result.get()));
        if (!wants_more || PQresultStatus(result.get()) != PGRES_SINGLE_TUPLE)
          continue;
        has_visited = true;
        wants_more = Visit(result.get(), visit);
      }
      return status;
    });
  }

  absl::Status Run(std::string_view sql, SqlValues parameters) override {
    if (!in_transaction_)
      return Query(sql, parameters, [](SqlRow) { return true; });
    if (connection_ == nullptr) return Failure("the connection broke");
    PQenterPipelineMode(connection_.get());
    RETURN_IF_ERROR(Send(sql, parameters));
    return ++unanswered_ < kLongestPipeline ? absl::OkStatus() : ReadPipeline();
  }

  absl::Status RunScript(const std::string& sql) override {
    return RetryWhileUnavailable(false, [&] {
      RETURN_IF_ERROR(ReadPipeline());
      return Execute(sql).status();
    });
  }

  absl::Status InTransaction(absl::FunctionRef<absl::Status()> body) override {
    bool is_fenced = false;
    RETURN_IF_ERROR(RetryWhileUnavailable(false, [&] {
      ASSIGN_OR_RETURN(const Result found, Execute("BEGIN; " + fence_.query));
      is_fenced = !fence_.query.empty() && PQntuples(found.get()) == 0;
      return absl::OkStatus();
    }));
    in_transaction_ = true;
    absl::Status status =
        is_fenced
            ? absl::UnavailableError("another scheduler has taken the lease")
            : body();
    const bool tries_commit = status.ok();
    if (status.ok()) status = Run("COMMIT", {});
    if (status.ok()) status = ReadPipeline();
    in_transaction_ = false;
    if (status.ok()) return status;
    const bool is_in_doubt = is_fenced || (tries_commit && IsBroken());
    Disconnect();
    if (is_in_doubt && fence_.on_doubt) fence_.on_doubt(status);
    return status;
  }

 private:
  // A connection may have broken long ago, as at a restart of the server. So
  // what has had no effect yet is tried once more, on a new one.
  absl::Status RetryWhileUnavailable(
      const bool& had_effect, absl::FunctionRef<absl::Status()> attempt) {
    if (in_transaction_)
      return connection_ == nullptr ? Failure("the connection broke")
                                    : attempt();
    while (true) {
      const bool is_new = connection_ == nullptr;
      absl::Status status = is_new ? Reconnect() : absl::OkStatus();
      if (status.ok()) status = attempt();
      if (status.ok()) return status;
      const bool may_retry = !is_new && !had_effect && IsBroken();
      Disconnect();
      if (!may_retry) return status;
    }
  }

  absl::Status Reconnect() {
    connection_.reset(WithParameters(url_, PQconnectdbParams));
    if (IsBroken()) return Failure(PQerrorMessage(connection_.get()));
    PQsetNoticeProcessor(
        connection_.get(), [](void* /*unused*/, const char* /*notice*/) {},
        nullptr);
    return Execute(kSessionSettings).status();
  }

  void Disconnect() {
    connection_.reset();
    statements_.clear();
    unanswered_ = 0;
  }

  bool IsBroken() const { return PQstatus(connection_.get()) != CONNECTION_OK; }
  Result NextResult() { return {PQgetResult(connection_.get()), PQclear}; }

  absl::StatusOr<Result> Execute(const std::string& script) {
    Result result(PQexec(connection_.get(), script.c_str()), PQclear);
    RETURN_IF_ERROR(StatusOf(result.get()));
    return result;
  }

  absl::Status Send(std::string_view sql, SqlValues values) {
    const Parameters parameters(values);
    const auto count = static_cast<int>(values.size());
    auto statement = statements_.find(sql);
    if (statement == statements_.end()) {
      statement =
          statements_.emplace(sql, absl::StrCat("s", statements_.size())).first;
      PQsendPrepare(connection_.get(), statement->second.c_str(),
                    WithNumberedParameters(sql).c_str(), count,
                    parameters.types.data());
      absl::Status prepared;
      while (PQpipelineStatus(connection_.get()) == PQ_PIPELINE_OFF) {
        const Result result = NextResult();
        if (result == nullptr) break;
        prepared.Update(StatusOf(result.get()));
      }
      RETURN_IF_ERROR(prepared);
    }
    return PQsendQueryPrepared(connection_.get(), statement->second.c_str(),
                               count, parameters.data.data(),
                               parameters.lengths.data(),
                               parameters.formats.data(), kBinary) == 1
               ? absl::OkStatus()
               : Failure(PQerrorMessage(connection_.get()));
  }

  absl::Status ReadPipeline() {
    if (std::exchange(unanswered_, 0) == 0) return absl::OkStatus();
    absl::Status status;
    const bool is_sent = PQpipelineSync(connection_.get()) == 1;
    while (is_sent && !IsBroken()) {
      const Result result = NextResult();  // Null between statements.
      if (result == nullptr) continue;
      if (PQresultStatus(result.get()) == PGRES_PIPELINE_SYNC) {
        PQexitPipelineMode(connection_.get());
        return status;
      }
      status.Update(StatusOf(result.get()));
    }
    status.Update(Failure(PQerrorMessage(connection_.get())));
    return status;
  }

  static bool Visit(const PGresult* result,
                    absl::FunctionRef<bool(SqlRow)> visit) {
    std::vector<std::string> held(PQnfields(result));
    std::vector<SqlValue> row(held.size());
    for (int column = 0; column < std::ssize(row); ++column)
      row[column] = CellOf(result, column, held[column]);
    return visit(SqlRow(row));
  }

  absl::Status StatusOf(const PGresult* result) const {
    const ExecStatusType type = PQresultStatus(result);
    if (type == PGRES_COMMAND_OK || type == PGRES_TUPLES_OK ||
        type == PGRES_SINGLE_TUPLE)
      return absl::OkStatus();
    const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (state != nullptr && std::string_view(state) == "53100")
      return absl::ResourceExhaustedError(
          "the disk of the scheduler's PostgreSQL is full, so nothing was "
          "changed; make room there");
    const char* words = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    return Failure(words != nullptr ? words
                                    : PQerrorMessage(connection_.get()));
  }

  absl::Status Failure(std::string_view words) const {
    return absl::UnavailableError(
        absl::StrCat("the database ", DescribePostgresUrl(url_).value_or(""),
                     " failed: ", words.substr(0, words.find('\n'))));
  }

  const std::string url_;
  const Fence fence_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, PQfinish};
  std::map<std::string, std::string, std::less<>> statements_;  // Their names.
  bool in_transaction_ = false;
  int unanswered_ = 0;
};

}  // namespace

absl::StatusOr<std::string> DescribePostgresUrl(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  // libpq's own words could quote the password.
  if (options == nullptr || url.empty())
    return absl::InvalidArgumentError(
        "must be like postgresql://muster@db.example.org/muster");
  std::map<std::string_view, std::string_view> given = {{"dbname", "(default)"},
                                                        {"host", "localhost"}};
  for (const auto* option = options.get(); option->keyword != nullptr;
       ++option) {
    if (option->val != nullptr) given[option->keyword] = option->val;
  }
  return absl::StrCat(given["dbname"], " at ", given["host"]);
}

bool IsPostgresUp(const std::string& url) {
  return WithParameters(url, PQpingParams) == PQPING_OK;
}

std::unique_ptr<SqlConnection> ConnectToPostgres(std::string url, Fence fence) {
  return std::make_unique<PostgresConnection>(std::move(url), std::move(fence));
}

}  // namespace muster::scheduler
