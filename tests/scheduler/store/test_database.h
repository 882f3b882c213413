// A new database for a test, of either kind.

#ifndef MUSTER_TESTS_SCHEDULER_STORE_TEST_DATABASE_H_
#define MUSTER_TESTS_SCHEDULER_STORE_TEST_DATABASE_H_

#include <memory>
#include <string>

#include "common/base/process.h"
#include "scheduler/store/postgres_database.h"
#include "scheduler/store/sql_catalog.h"
#include "scheduler/store/sql_store.h"
#include "scheduler/store/sqlite_database.h"
#include "tests/scheduler/scenario.h"
#include "tests/support.h"

namespace muster::scheduler {

// tests/e2e/scheduler/test_postgres.py starts a server, and runs these tests
// with its URL, less the database. Without that it is "".
inline std::string NewPostgresUrl() {
  const std::string server = GetEnv("POSTGRES_SERVER");
  if (server.empty()) return "";
  const std::string name = "test_" + RandomHex(6);
  CHECK_OK(ConnectToPostgres(server + "/postgres")
               ->RunScript("CREATE DATABASE " + name));
  return server + "/" + name;
}

inline Lease::Options PatientLease() {
  return {
      .holder = "a test",
      .length = absl::Minutes(1),
      .on_held = [](const std::string&) { return absl::AbortedError("held"); },
      .on_lost = [](const absl::Status&) {}};
}

// Its parameter is "Sqlite" or "Postgres".
class OnEitherDatabase : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "Postgres") {
      url_ = NewPostgresUrl();
      if (url_.empty()) GTEST_SKIP() << "needs ./dev test --all";
      ASSERT_OK(PostgresDatabase::Examine(url_).status());
    }
    Reopen();
  }

  void Reopen() {
    store_.reset();
    catalog_.reset();
    database_.reset();
    if (url_.empty()) {
      database_ = OpenSqlite(folder_ / "muster.db").value();
    } else {
      database_ = PostgresDatabase::Open(url_, PatientLease()).value();
    }
    store_ = OpenStore(*database_).value();
    catalog_ = OpenCatalog(*database_).value();
  }

  absl::Status Commit(const Changes& changes) {
    return store_->Commit(std::array{&changes});
  }

  TempFolder folder_;
  std::string url_;
  std::unique_ptr<Database> database_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Catalog> catalog_;
};

inline auto BothDatabases() {
  return testing::Values(std::string("Sqlite"), std::string("Postgres"));
}
inline std::string NameOfDatabase(
    const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

inline Job QueuedJob(int64_t id, const std::string& experiment = "") {
  return {.id = JobId{id},
          .owner = "someone",
          .spec = std::make_shared<const JobSpec>(
              SpecOf("command: 'true' experiment: '" + experiment + "'"))};
}

inline Job CancelledJob(int64_t id, const std::string& experiment = "") {
  Job job = QueuedJob(id, experiment);
  job.cancellation = "cancelled";
  job.end_time = absl::FromUnixSeconds(5);
  return job;
}

}  // namespace muster::scheduler

#endif  // MUSTER_TESTS_SCHEDULER_STORE_TEST_DATABASE_H_
