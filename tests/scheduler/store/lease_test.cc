#include <array>

#include "absl/synchronization/notification.h"
#include "tests/scheduler/store/test_database.h"

namespace muster::scheduler {
namespace {

class PostgresLeaseTest : public testing::Test {
 protected:
  void SetUp() override {
    if (url_.empty()) GTEST_SKIP() << "needs ./dev test --all";
    ASSERT_OK(PostgresDatabase::Examine(url_).status());
    // So long that it neither beats nor looks at its clock during the test, as
    // if it were paused.
    Lease::Options options = PatientLease();
    options.length = absl::Hours(1);
    options.on_lost = [this](const absl::Status&) { lost_.Notify(); };
    old_ = PostgresDatabase::Open(url_, options).value();
  }

  // As a standby does that has watched the lease run out.
  std::unique_ptr<PostgresDatabase> TakeOver() const {
    CHECK_OK(
        ConnectToPostgres(url_)->RunScript("UPDATE lease SET length_ms = 0"));
    return PostgresDatabase::Open(url_, PatientLease()).value();
  }

  const std::string url_ = NewPostgresUrl();
  absl::Notification lost_;
  std::unique_ptr<PostgresDatabase> old_;
};

TEST_F(PostgresLeaseTest, ALeaderThatStillTrustsItsLeaseCanWriteNothing) {
  const auto store = OpenStore(*old_).value();
  const auto catalog = OpenCatalog(*old_).value();
  const auto successor = TakeOver();
  EXPECT_GT(successor->lease().epoch(), old_->lease().epoch());

  const Changes changes = {.jobs = {QueuedJob(1)}};
  EXPECT_THAT(store->Commit(std::array{&changes}),
              FailsWith(absl::StatusCode::kUnavailable, "taken the lease"));
  EXPECT_FALSE(catalog->AddSession({"cookie"}).ok());
  EXPECT_FALSE(store->CheckLease().ok());
  lost_.WaitForNotification();
  EXPECT_TRUE(store->Load()->live_jobs.empty());
  EXPECT_TRUE(catalog->ListSessions()->empty());
}

TEST_F(PostgresLeaseTest, ALeaderFrozenWithinACommitNeitherBlocksNorEndsIt) {
  const auto connection = old_->Connect().value();
  std::unique_ptr<PostgresDatabase> successor;
  EXPECT_FALSE(connection
                   ->InTransaction([&] {
                     CHECK_OK(connection->RunScript(
                         "UPDATE cluster SET skipped_id = 99"));
                     successor = TakeOver();
                     return absl::OkStatus();
                   })
                   .ok());
  EXPECT_EQ(OpenStore(*successor).value()->Load()->last_job_id, JobId{0});
}

TEST_F(PostgresLeaseTest, OneThatBeatsKeepsIt) {
  old_.reset();
  Lease::Options beating = PatientLease();
  beating.length = absl::Seconds(12);
  const auto leader = PostgresDatabase::Open(url_, beating).value();
  EXPECT_THAT(PostgresDatabase::Open(url_, beating).status(),
              FailsWith(absl::StatusCode::kAborted, "held"));
  ASSERT_OK(leader->CheckLease());
}

TEST_F(PostgresLeaseTest, ANewerFormatAndAnotherProgramsTablesAreRefused) {
  const auto connection = ConnectToPostgres(url_);
  ASSERT_OK(connection->RunScript("UPDATE muster_format SET format = 99"));
  EXPECT_THAT(PostgresDatabase::Examine(url_).status(),
              FailsWith(absl::StatusCode::kFailedPrecondition, "format 99"));
  ASSERT_OK(connection->RunScript("DROP TABLE muster_format"));
  EXPECT_THAT(PostgresDatabase::Examine(url_).status(),
              FailsWith(absl::StatusCode::kFailedPrecondition, "another"));
}

}  // namespace
}  // namespace muster::scheduler
