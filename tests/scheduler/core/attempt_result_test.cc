#include "scheduler/core/attempt_result.h"

#include "common/base/exit_codes.h"
#include "scheduler/core/restore.h"
#include "tests/scheduler/scenario.h"
#include "tests/support.h"

namespace muster::scheduler {
namespace {

Failure Of(FailureKind kind, int exit_code = 1) {
  return {.kind = kind, .exit_code = exit_code};
}

class AttemptResult : public Scenario {
 protected:
  AttemptResult() { AddNode("a", 1); }

  void Fail(JobId job, const Failure& failure) {
    Report(job, 0, Phase::kRunning);
    Report(job, 0, Phase::kFinished, failure);
  }

  absl::Status Commit(JobId job, int attempt, int64_t sequence) {
    absl::Status status = cluster_->attempts().CommitCheckpoint(
        {.name = std::to_string(sequence), .task = {job, attempt, 0}});
    Settle();
    return status;
  }
};

TEST_F(AttemptResult, TheFirstRetryIsAtOnceAndThenThePauseDoubles) {
  const JobId job = SubmitSpec(SpecOf("retries: 3"));
  Fail(job, Of(FailureKind::kExited));
  EXPECT_EQ(State(job), JobState::kStarting);
  for (const absl::Duration pause : {absl::Seconds(2), absl::Seconds(4)}) {
    Fail(job, Of(FailureKind::kExited));
    Wait(pause - absl::Milliseconds(10));
    EXPECT_EQ(State(job), JobState::kQueued);
    Wait(absl::Milliseconds(10));
    EXPECT_EQ(State(job), JobState::kStarting);
  }
  Fail(job, Of(FailureKind::kExited));
  EXPECT_EQ(State(job), JobState::kFailed);
}

TEST_F(AttemptResult, ALossUsesNoRetryButCannotGoOnForEver) {
  const JobId job = SubmitSpec(SpecOf("retries: 1"));
  for (int loss = 0; loss < kMaxFruitlessRequeues; ++loss)
    Fail(job, Of(FailureKind::kLost));
  EXPECT_EQ(RetriesUsed(jobs_.at(job), kMaxFruitlessRequeues), 0);
  EXPECT_EQ(State(job), JobState::kStarting);
  Fail(job, Of(FailureKind::kLost));
  EXPECT_EQ(LastAttempt(job).retry_decision, RetryDecision::kGiveUp);
}

TEST_F(AttemptResult, NoRequeueAndTheTimeLimitEndAJob) {
  const JobId fragile = SubmitSpec(SpecOf("retries: 5 no_requeue: true"));
  Fail(fragile, Of(FailureKind::kLost));
  EXPECT_EQ(State(fragile), JobState::kFailed);
  const JobId slow = SubmitSpec(SpecOf("retries: 5"));
  Fail(slow, Of(FailureKind::kTimeLimit));
  EXPECT_EQ(State(slow), JobState::kFailed);
}

TEST_F(AttemptResult, Status75RequeuesOnlyAJobThatHasACheckpoint) {
  const JobId without = Submit({});
  Fail(without, Of(FailureKind::kExited, kExitToResume));
  EXPECT_EQ(State(without), JobState::kFailed);
  const JobId with = Submit({});
  ASSERT_OK(Commit(with, 1, 7));
  Fail(with, Of(FailureKind::kExited, kExitToResume));
  EXPECT_EQ(LastAttempt(with).resumed_from.value().name, "7");
}

TEST_F(AttemptResult, SavingTheSameCheckpointAgainIsNoProgress) {
  const JobId job = Submit({});
  for (int attempt = 1; attempt <= kMaxFruitlessRequeues + 2; ++attempt) {
    ASSERT_OK(Commit(job, attempt, 1));
    Fail(job, Of(FailureKind::kExited, kExitToResume));
  }
  EXPECT_EQ(State(job), JobState::kFailed);
}

TEST_F(AttemptResult, AJobThatWasStoppedAfterTheBackupHasNotSucceeded) {
  const JobId job = Submit({});
  Report(job, 0, Phase::kRunning);
  DistrustRestoredJob(jobs_.at(job));
  Restart();
  for (const Phase phase : {Phase::kExited, Phase::kFinished})
    ASSERT_OK(Connect(MakeNodeInfo("a", 1),
                      {{.id = {job, 1, 0}, .status = {.phase = phase}}}));
  EXPECT_EQ(State(job), JobState::kQueued);
}

TEST_F(AttemptResult,
       TheLastThreeCheckpointsAreKeptAndOneAfterItsAttemptIsRefused) {
  const JobId job = SubmitSpec(SpecOf("retries: 1"));
  for (const int sequence : {1, 2, 4, 5, 5})
    ASSERT_OK(Commit(job, 1, sequence));
  Fail(job, Of(FailureKind::kExited));
  EXPECT_THAT(Commit(job, 1, 6),
              FailsWith(absl::StatusCode::kFailedPrecondition, "over"));
  using testing::Field;
  EXPECT_THAT(jobs_.at(job).checkpoints,
              testing::ElementsAre(Field(&Checkpoint::name, "2"),
                                   Field(&Checkpoint::name, "4"),
                                   Field(&Checkpoint::name, "5")));
}

TEST_F(AttemptResult, ASaveThatIsDoubtedInVainCountsAgainAlsoAfterARestart) {
  const JobId job = SubmitSpec(SpecOf("retries: 2"));
  for (const int version : {1, 2})
    ASSERT_OK(cluster_->attempts().OfferPart({job, 1, 0},
                                             {.sequence = version,
                                              .digest = std::to_string(version),
                                              .version = version,
                                              .progress_version = version}));
  std::vector<std::string> starts;
  for (int attempt = 1; attempt <= 3; ++attempt) {
    Fail(job, Of(FailureKind::kExited));
    Restart();
    AddNode("a", 1);
    Wait(absl::Seconds(10));
    starts.push_back(LastAttempt(job).restored.value().parts.at(0));
  }
  Fail(job, Of(FailureKind::kExited));

  EXPECT_THAT(starts, testing::ElementsAre("2", "1", "2"));
  EXPECT_EQ(State(job), JobState::kFailed);
}

TEST_F(AttemptResult, AKillSoonAfterResumingCastsNoDoubtOnTheSave) {
  const JobId job = SubmitSpec(SpecOf("retries: 2"));
  ASSERT_OK(cluster_->attempts().OfferPart(
      {job, 1, 0},
      {.sequence = 1, .digest = "1", .version = 1, .progress_version = 1}));
  for (int kill = 0; kill < 2; ++kill)
    Fail(job, Of(FailureKind::kSignalled, kExitBySignal + 9));
  EXPECT_TRUE(LastAttempt(job).restored.has_value());
}

TEST_F(AttemptResult, AHeldJobStaysHeldAcrossARestartAndKeepsItsPlace) {
  const JobId held = Submit({.gpus = 1});
  Report(held, 0, Phase::kRunning);
  cluster_->jobs().Hold(held, "held", /*stop=*/true);
  Settle();
  Report(held, 0, Phase::kFinished);
  Restart();
  AddNode("a", 1);
  const JobId running = Submit({.gpus = 1});
  const JobId later = Submit({.gpus = 1});
  EXPECT_EQ(State(held), JobState::kQueued);
  cluster_->jobs().Release(held);
  Report(running, 0, Phase::kFinished);
  EXPECT_EQ(State(held), JobState::kStarting);
  EXPECT_EQ(State(later), JobState::kQueued);
}

}  // namespace

}  // namespace muster::scheduler
