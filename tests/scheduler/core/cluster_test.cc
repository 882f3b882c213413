#include "tests/scheduler/scenario.h"

namespace muster::scheduler {
namespace {

using testing::ElementsAre;

Failure Exit(int code, int at_second) {
  return {.kind = FailureKind::kExited,
          .exit_code = code,
          .time = absl::FromUnixSeconds(at_second)};
}

class Core : public Scenario {
 protected:
  Core() {
    AddNode("a", 1);
    AddNode("b", 1);
  }

  JobId RunGang() {
    const JobId gang = Submit({.gpus = 2, .ddp = true});
    ReportAll(gang, Phase::kReady);
    ReportAll(gang, Phase::kRunning);
    return gang;
  }

  std::vector<Goal> OrderedGoals() const {
    std::vector<Goal> goals;
    for (const Orders& orders : orders_) {
      for (const Assignment& assignment : orders.assignments)
        goals.push_back(assignment.goal);
    }
    return goals;
  }
};

TEST_F(Core, AJobOnOneNodeStartsInOneStepAndLeavesMemoryAtItsEnd) {
  const JobId job = Submit({.gpus = 1});
  EXPECT_THAT(OrderedGoals(), ElementsAre(Goal::kRun));
  Report(job, 0, Phase::kRunning);
  EXPECT_EQ(State(job), JobState::kRunning);
  Report(job, 0, Phase::kFinished);
  EXPECT_EQ(State(job), JobState::kSucceeded);
  EXPECT_THAT(orders_.at(0).released, ElementsAre(TaskId{job, 1, 0}));
  EXPECT_TRUE(cluster_->state().jobs.empty());
}

TEST_F(Core, AGangRunsOnlyOnceEveryNodeIsReady) {
  const JobId gang = Submit({.gpus = 2, .ddp = true});
  EXPECT_THAT(OrderedGoals(), ElementsAre(Goal::kPrepare, Goal::kPrepare));
  Report(gang, 0, Phase::kReady, std::nullopt, /*port=*/20001);
  EXPECT_THAT(OrderedGoals(), ElementsAre());
  Report(gang, 1, Phase::kReady);
  EXPECT_THAT(OrderedGoals(), ElementsAre(Goal::kRun, Goal::kRun));
  const Assignment& second = orders_.at(1).assignments.at(0);
  EXPECT_EQ(std::tuple(second.master_address, second.master_port,
                       second.first_rank, second.world_size),
            std::tuple("a.lan", 20001, 1, 2));
}

TEST_F(Core, AGangThatFailsToStageNeverRuns) {
  const JobId gang = Submit({.gpus = 2, .ddp = true});
  Report(gang, 0, Phase::kReady);
  Report(gang, 1, Phase::kFinished, Failure{.kind = FailureKind::kStartFailed});
  EXPECT_THAT(OrderedGoals(), ElementsAre(Goal::kStop));
  Report(gang, 0, Phase::kFinished);
  EXPECT_EQ(State(gang), JobState::kFailed);
}

TEST_F(Core, AGpuIsFreeAtTheConfirmedExitAndNoSooner) {
  const JobId gang = RunGang();
  const JobId next = Submit({.gpus = 1});
  Cancel(gang);
  EXPECT_EQ(State(next), JobState::kQueued);
  Report(gang, 1, Phase::kExited);
  EXPECT_EQ(Placement(next), "b:1");
  EXPECT_EQ(State(gang), JobState::kStopping);
  ReportAll(gang, Phase::kFinished);
  EXPECT_EQ(State(gang), JobState::kCancelled);
}

TEST_F(Core, TheEarliestFailureIsTheCauseWhicheverIsHeardFirst) {
  const JobId gang = RunGang();
  Report(gang, 0, Phase::kFailing, Exit(1, /*at_second=*/20));
  EXPECT_THAT(OrderedGoals(), ElementsAre(Goal::kStop, Goal::kStop));
  Report(gang, 0, Phase::kFinished, Exit(1, 20));
  EXPECT_EQ(State(gang), JobState::kStopping);
  Report(gang, 1, Phase::kFinished, Exit(3, 19));
  EXPECT_EQ(State(gang), JobState::kFailed);
  EXPECT_EQ(
      FirstFailedTask(jobs_.at(gang).attempts[0])->status.failure->exit_code,
      3);
}

TEST_F(Core, ALostTaskOutranksTheExitThatItCaused) {
  const JobId gang = RunGang();
  Report(gang, 0, Phase::kFinished, Exit(1, 0));
  ASSERT_OK(Connect(MakeNodeInfo("b", 1), /*reports=*/{}));
  EXPECT_EQ(jobs_.at(gang).attempts[0].retry_decision, RetryDecision::kRequeue);
  EXPECT_EQ(FirstFailedTask(jobs_.at(gang).attempts[0])->allocation.node, "b");
}

TEST_F(Core, CancellingDoesNotHideAFailureThatCameFirst) {
  const JobId gang = RunGang();
  Report(gang, 0, Phase::kFinished, Exit(3, 0));
  Cancel(gang);
  Report(gang, 1, Phase::kFinished);
  EXPECT_EQ(State(gang), JobState::kFailed);
}

TEST_F(Core, LateReportsAndThoseOfAReplacedStreamAreIgnored) {
  const JobId job = Submit({.gpus = 1});
  const StreamId old_stream_id = stream_ids_.at("a");
  ASSERT_OK(
      Connect(MakeNodeInfo("a", 1),
              {{.id = {job, 1, 0}, .status = {.phase = Phase::kRunning}}}));
  Report(job, 0, Phase::kStaging);
  cluster_->nodes().Report(
      old_stream_id,
      {.id = {job, 1, 0}, .status = {.phase = Phase::kFinished}});
  cluster_->nodes().Detach(old_stream_id);
  Settle();
  EXPECT_EQ(State(job), JobState::kRunning);
  EXPECT_TRUE(cluster_->state().nodes.at("a").IsOnline());
}

TEST_F(Core, ARestartKeepsGrantsAndResendsWhatTheAgentNeverGot) {
  const JobId placed = Submit({.gpus = 1});
  Restart();
  const JobId next = Submit({.gpus = 1});
  EXPECT_GT(next, placed);
  ASSERT_OK(Connect(MakeNodeInfo("a", 1)));
  EXPECT_TRUE(orders_.at(0).complete);
  EXPECT_THAT(OrderedGoals(), ElementsAre(Goal::kRun));
  EXPECT_EQ(State(placed), JobState::kStarting);
  EXPECT_EQ(State(next), JobState::kQueued);
}

TEST_F(Core, ANamesakeIsRefusedWhileTheFirstIsConnected) {
  NodeInfo namesake = MakeNodeInfo("a", 8);
  namesake.agent_id = "another";
  EXPECT_THAT(Connect(namesake),
              FailsWith(absl::StatusCode::kAlreadyExists, "'a'"));
  EXPECT_EQ(nodes_.at("a").info.gpus.size(), 1);
}

TEST_F(Core, ANamesakeCannotTakeAnOfflineNodesJobsUntilThatNodeIsGivenUp) {
  const JobId job = Submit({.gpus = 1});
  Restart();
  NodeInfo namesake = MakeNodeInfo("a", 8);
  namesake.agent_id = "another";
  EXPECT_THAT(Connect(namesake),
              FailsWith(absl::StatusCode::kAlreadyExists, "job 1"));
  EXPECT_EQ(State(job), JobState::kStarting);
  ASSERT_OK(cluster_->nodes().Remove("a", /*force=*/true));
  ASSERT_OK(Connect(namesake));
  EXPECT_EQ(Attempts(job), 2);
}

TEST_F(Core, ACopyOfAnAgentWaitsUntilTheFirstHasLeft) {
  const JobId gang = RunGang();
  EXPECT_THAT(cluster_->nodes().Attach(StreamId{99},
                                       {.agent_process = "another process",
                                        .info = MakeNodeInfo("a", 1)}),
              FailsWith(absl::StatusCode::kUnavailable, "copy"));
  Settle();
  EXPECT_EQ(State(gang), JobState::kRunning);
}

TEST_F(Core, OutputsThatCouldNotBeStoredDoNotHideTheRealFailure) {
  const JobId gang = RunGang();
  Report(gang, 0, Phase::kFinished, Failure{.kind = FailureKind::kOutputsLost});
  Report(gang, 1, Phase::kFinished, Exit(3, 50));
  EXPECT_EQ(FirstFailedTask(jobs_.at(gang).attempts[0])->allocation.node, "b");
}

TEST_F(Core, ANodeIsForgottenOnlyWhenOfflineAndEmpty) {
  Submit({.gpus = 1});
  EXPECT_THAT(cluster_->nodes().Remove("b", /*force=*/false),
              FailsWith(absl::StatusCode::kFailedPrecondition, "online"));
  Disconnect("a");
  Disconnect("b");
  EXPECT_THAT(cluster_->nodes().Remove("a", /*force=*/false),
              FailsWith(absl::StatusCode::kFailedPrecondition, "job 1"));
  ASSERT_OK(cluster_->nodes().Remove("b", /*force=*/false));
  EXPECT_THAT(cluster_->Settle().forgotten_nodes, ElementsAre("b"));
}

}  // namespace
}  // namespace muster::scheduler
