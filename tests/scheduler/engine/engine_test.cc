#include "scheduler/engine/engine.h"

#include <atomic>

#include "absl/synchronization/blocking_counter.h"
#include "absl/synchronization/notification.h"
#include "scheduler/store/sql_store.h"
#include "scheduler/store/sqlite_database.h"
#include "tests/scheduler/scenario.h"

namespace muster::scheduler {
namespace {

// A real store whose commits the test can hold up or fail.
class HookedStore final : public Store {
 public:
  const std::string& cluster_id() const override { return real_->cluster_id(); }
  absl::Status CheckLease() const override {
    return has_lease ? absl::OkStatus() : absl::UnavailableError("no lease");
  }
  absl::StatusOr<SavedState> Load() override { return real_->Load(); }
  absl::Status Commit(std::span<const Changes* const> batches) override {
    const absl::Status status = before_commit(++commits);
    return status.ok() ? real_->Commit(batches) : status;
  }
  absl::StatusOr<std::optional<Job>> FindJob(JobId id) override {
    return real_->FindJob(id);
  }
  absl::StatusOr<std::optional<JobId>> FindRequest(
      std::string_view owner, std::string_view request_id) override {
    return real_->FindRequest(owner, request_id);
  }
  absl::StatusOr<std::vector<Job>> ListJobs(const JobQuery& query) override {
    return real_->ListJobs(query);
  }
  absl::Status WriteBackup(const Path& file) override {
    return real_->WriteBackup(file);
  }

  std::function<absl::Status(int number)> before_commit = [](int) {
    return absl::OkStatus();
  };
  std::atomic<int> commits = 0;
  std::atomic<bool> has_lease = true;

 private:
  TempFolder folder_;
  std::unique_ptr<Database> database_ = OpenSqlite(folder_ / "db").value();
  std::unique_ptr<Store> real_ = OpenStore(*database_).value();
};

class EngineTest : public testing::Test {
 protected:
  // Holds the first commit until `release_`, and then gives it this outcome.
  void HoldFirstCommit(const absl::Status& outcome) {
    store_.before_commit = [this, outcome](int number) {
      if (number > 1) return absl::OkStatus();
      held_.Notify();
      release_.WaitForNotification();
      return outcome;
    };
  }

  void PostSubmission(Engine::Done done) {
    engine_->Post(
        [](Cluster& cluster) {
          CHECK_OK(cluster.jobs().Submit(MakeSubmission({})).status());
        },
        std::move(done));
  }

  // Returns once the core has settled all that was posted before: the second
  // event cannot be in the batch of the first.
  void AwaitCore() {
    for (int round = 0; round < 2; ++round) {
      absl::Notification ran;
      engine_->Post([&](Cluster&) { ran.Notify(); });
      ran.WaitForNotification();
    }
  }

  HookedStore store_;
  absl::Notification held_;
  absl::Notification release_;
  std::atomic<size_t> jobs_announced_ = 0;
  std::atomic<int> resets_ = 0;
  std::unique_ptr<Engine> engine_ =
      Engine::Start(
          store_,
          {.make_policy = [] { return std::make_unique<DefaultPolicy>(); },
           .on_commit =
               [this](const Changes& changes) {
                 jobs_announced_ += changes.jobs.size();
               },
           .on_reset = [this](const absl::Status&) { ++resets_; }})
          .value();
};

TEST_F(EngineTest,
       NothingIsSeenBeforeItsCommitAndAllThatArrivesMeanwhileSharesTheNext) {
  HoldFirstCommit(absl::OkStatus());
  std::atomic<int> answered = 0;
  const auto count = [&](const absl::Status& status) {
    answered += status.ok() ? 1 : 0;
  };
  PostSubmission(count);
  held_.WaitForNotification();
  for (int i = 0; i < 50; ++i) PostSubmission(count);
  AwaitCore();
  EXPECT_EQ(answered, 0);
  EXPECT_EQ(jobs_announced_, 0);

  release_.Notify();
  engine_.reset();
  EXPECT_EQ(answered, 51);
  EXPECT_EQ(store_.commits, 2);
  EXPECT_EQ(store_.Load()->live_jobs.size(), 51);
}

TEST_F(EngineTest, AFailedCommitTakesWhatBuiltOnItAlongAndThenAllWorksAgain) {
  HoldFirstCommit(absl::UnavailableError("the disk is full"));
  absl::BlockingCounter refused(2);
  const auto expect_refusal = [&](const absl::Status& status) {
    EXPECT_THAT(status,
                FailsWith(absl::StatusCode::kUnavailable, "the disk is full"));
    refused.DecrementCount();
  };
  PostSubmission(expect_refusal);
  held_.WaitForNotification();
  PostSubmission(expect_refusal);
  AwaitCore();
  release_.Notify();
  refused.Wait();
  EXPECT_EQ(jobs_announced_, 0);
  EXPECT_EQ(resets_, 1);

  ASSERT_OK(engine_->SubmitAll({MakeSubmission({})}).status());
  ASSERT_OK(engine_->Call([](Cluster& cluster) {
    EXPECT_EQ(cluster.state().jobs.size(), 1);
    return absl::OkStatus();
  }));
  EXPECT_EQ(store_.Load()->live_jobs.size(), 1);
}

TEST_F(EngineTest, ASubmissionIsSeenWhereThePassHasPutIt) {
  ASSERT_OK(engine_->Call([](Cluster& cluster) {
    return cluster.nodes().Attach(StreamId{1}, {.info = MakeNodeInfo("a", 1)});
  }));
  std::vector<JobState> states;

  ASSERT_OK(engine_
                ->SubmitAll(
                    {MakeSubmission({.gpus = 1}), MakeSubmission({.gpus = 1})},
                    [&](const Cluster& cluster, JobId id) {
                      states.push_back(cluster.state().jobs.at(id).State());
                    })
                .status());

  EXPECT_THAT(states,
              testing::ElementsAre(JobState::kStarting, JobState::kQueued));
}

TEST_F(EngineTest, WithoutTheLeaseNotEvenMemoryAnswers) {
  const auto look = [](Cluster& /*cluster*/) { return absl::OkStatus(); };
  ASSERT_OK(engine_->Call(look));
  store_.has_lease = false;
  EXPECT_THAT(engine_->Call(look),
              FailsWith(absl::StatusCode::kUnavailable, "no lease"));
  EXPECT_EQ(resets_, 1);
}

TEST_F(EngineTest, RepeatsOfARequestMakeOneJobHoweverTheyRace) {
  {
    std::vector<std::jthread> clients;
    clients.reserve(8);
    for (int client = 0; client < 8; ++client) {
      clients.emplace_back([&] {
        for (int request = 1; request <= 20; ++request) {
          Submission submission = MakeSubmission({});
          submission.request_id = std::to_string(request);
          EXPECT_EQ(engine_->SubmitAll({submission}).value(),
                    std::vector{JobId{request}});
        }
      });
    }
  }
  EXPECT_EQ(store_.Load()->live_jobs.size(), 20);
}

}  // namespace
}  // namespace muster::scheduler
