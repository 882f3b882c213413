#include "tests/scheduler/scenario.h"
#include "tests/support.h"

namespace muster::scheduler {
namespace {

using testing::HasSubstr;

constexpr Timeouts kTimeouts;
constexpr absl::Duration kMoment = absl::Seconds(1);

class Nodes : public Scenario {
 protected:
  Nodes() {
    for (const char* name : {"a", "b", "c"}) AddNode(name, 1);
  }

  JobId Start(int gpus) {
    const JobId job = Submit({.gpus = gpus, .ddp = true});
    ReportAll(job, Phase::kReady);
    ReportAll(job, Phase::kRunning);
    return job;
  }

  void Tell(const std::string& node, const Health& health) {
    cluster_->nodes().Report(stream_ids_.at(node), health);
    Settle();
  }
};

TEST_F(Nodes, AFailedGangWaitsBrieflyForItsSilentNodeAndIsRequeuedWhole) {
  const JobId gang = Start(2);
  Disconnect("a");
  Report(gang, 1, Phase::kFinished, Failure{.exit_code = 1});
  Wait(kFailedGangTimeout - kMoment);
  EXPECT_EQ(Attempts(gang), 1);
  Wait(kMoment);
  EXPECT_EQ(CauseOf(jobs_.at(gang).attempts[0]), Cause::kNodeLost);
  EXPECT_EQ(Placement(gang), "b:1 c:1");

  ASSERT_OK(
      Connect(MakeNodeInfo("a", 1),
              {{.id = {gang, 1, 0},
                .status = {.phase = Phase::kFinished, .completed = true}}}));
  EXPECT_TRUE(orders_.at(0).complete && orders_.at(0).assignments.empty());
  EXPECT_EQ(State(gang), JobState::kStarting);
}

TEST_F(Nodes, TheLateHelloOfAnEarlierStreamDoesNotReplaceTheLaterOne) {
  Registration registration = {.agent_process = "the usual process",
                               .stream_number = 2,
                               .info = MakeNodeInfo("a", 1)};
  ASSERT_OK(cluster_->nodes().Attach(StreamId{98}, registration));
  registration.stream_number = 1;
  EXPECT_THAT(cluster_->nodes().Attach(StreamId{99}, registration),
              FailsWith(absl::StatusCode::kUnavailable, "later stream"));
  EXPECT_EQ(NodeNamed("a").stream_id, StreamId{98});
}

TEST_F(Nodes, AJumpOfTheWallClockLosesNoNode) {
  Disconnect("a");
  now_.wall += absl::Hours(1);
  Settle();
  EXPECT_FALSE(NodeNamed("a").conditions.lost);
}

TEST_F(Nodes, WhenMostAreSilentTheSchedulerWaitsLongerButNotForEver) {
  const JobId job = Start(1);
  Restart();
  Wait(kTimeouts.node);
  Wait(((kMassSilenceFactor - 1) * kTimeouts.node) - kMoment);
  EXPECT_EQ(State(job), JobState::kRunning);
  Wait(kMoment);
  EXPECT_EQ(State(job), JobState::kQueued);
}

TEST_F(Nodes, AJobThatIsKnownToHaveCompletedIsNotRunAgain) {
  const JobId job = Start(1);
  Report(job, 0, Phase::kExited);
  Disconnect("a");
  Wait(kTimeouts.node);
  Wait((kResultsTimeoutFactor - 1) * kTimeouts.node - kMoment);
  EXPECT_EQ(State(job), JobState::kStopping);
  Wait(kMoment);
  EXPECT_EQ(Attempts(job), 1);
  EXPECT_EQ(TaskOf(job).status.failure.value().kind, FailureKind::kOutputsLost);
}

TEST_F(Nodes, ADrainedNodeStaysClosedAcrossARestartUntilItIsResumed) {
  ASSERT_OK(cluster_->nodes().Drain("a", "drained", /*evict=*/false));
  Settle();
  Restart();
  AddNode("a", 1);
  const JobId job = Submit({.gpus = 1});
  EXPECT_EQ(Placement(job), "");
  ASSERT_OK(cluster_->nodes().Resume("a"));
  Settle();
  EXPECT_EQ(Placement(job), "a:1");
}

TEST_F(Nodes, HeldAndWithheldGpusAreNotGivenOut) {
  Tell("a", {.revision = 1, .held_gpus = {{"a/0", "is held by someone"}}});
  ASSERT_OK(cluster_->nodes().Withhold("b", {}, "is withheld"));
  EXPECT_EQ(Placement(Submit({.gpus = 1})), "c:1");
  const JobId job = Submit({.gpus = 1});
  EXPECT_EQ(Placement(job), "");
  Tell("a", {.revision = 2});
  EXPECT_EQ(Placement(job), "a:1");
}

TEST_F(Nodes, ABrokenGpuSetsItsNodeAsideAndItsJobMovesWithoutUsingARetry) {
  const JobId job = Start(1);
  Report(job, 0, Phase::kFailing, Failure{.exit_code = 1});
  Tell("a", {.revision = 1, .broken_gpus = {{"a/0", "reported Xid 79"}}});
  Report(job, 0, Phase::kFinished, Failure{.exit_code = 1});
  EXPECT_EQ(Placement(job), "b:1");
  EXPECT_THAT(NodeNamed("a").conditions.set_aside.value(), HasSubstr("Xid 79"));
}

TEST_F(Nodes, ANodeThatCannotStartJobsIsSetAsideForItsProbation) {
  Start(1);
  Start(1);
  for (int failure = 0; failure < 3; ++failure) {
    const JobId job = SubmitSpec(SpecOf("gpus: 1 no_requeue: true"));
    Report(job, 0, Phase::kFinished,
           Failure{.kind = FailureKind::kNodeFault, .message = "no room"});
  }
  EXPECT_THAT(NodeNamed("c").conditions.set_aside.value(),
              HasSubstr("no room"));
  Wait(kTimeouts.probation);
  EXPECT_TRUE(NodeNamed("c").TakesWork());
}

TEST_F(Nodes, ANodeThatEatsAQueueOfDifferentScriptsIsSetAside) {
  Start(1);
  Start(1);
  Wait(absl::Minutes(5));
  std::vector<JobId> jobs;
  for (const char* name : {"1", "2", "3", "4", "5", "6"})
    jobs.push_back(
        SubmitSpec(SpecOf(absl::StrCat("gpus: 1 name: '", name, "'"))));
  for (const JobId job : std::span(jobs).first(5))
    Report(job, 0, Phase::kFinished, Failure{.exit_code = 1});
  EXPECT_TRUE(NodeNamed("c").IsSetAside());
  EXPECT_EQ(State(jobs.back()), JobState::kQueued);
}

TEST_F(Nodes, JobsThatNoNodeCanStageSetNoneAside) {
  for (int count = 0; count < 4; ++count) {
    const JobId job = Submit({.gpus = 1});
    while (State(job) != JobState::kFailed) {
      Report(job, 0, Phase::kFinished,
             Failure{.kind = FailureKind::kNodeFault});
      Wait(absl::Seconds(20));
    }
  }
  for (const char* name : {"a", "b", "c"})
    EXPECT_TRUE(NodeNamed(name).TakesWork());
}

TEST_F(Nodes, AGangThatLosesAFinishedRanksNodeIsRequeued) {
  const JobId gang = Start(2);
  Report(gang, 0, Phase::kExited);
  Disconnect("a");
  Wait(kTimeouts.node);
  Report(gang, 1, Phase::kFinished);
  EXPECT_EQ(jobs_.at(gang).attempts[0].retry_decision, RetryDecision::kRequeue);
}

TEST_F(Nodes, AScriptThatFailsEverywhereSetsNoNodeAside) {
  for (int failure = 0; failure < 30; ++failure)
    Report(Start(1), 0, Phase::kFinished, Failure{.exit_code = 1});
  for (const char* name : {"a", "b", "c"})
    EXPECT_TRUE(NodeNamed(name).TakesWork());
}

TEST_F(Nodes, ANodeThatFailsWhatSucceedsElsewhereIsSetAside) {
  for (int failure = 0; failure < 5; ++failure)
    Report(Start(1), 0, Phase::kFinished, Failure{.exit_code = 1});
  const JobId witness = Start(1);
  ASSERT_EQ(Placement(witness), "b:1");
  Report(witness, 0, Phase::kFinished);
  EXPECT_THAT(NodeNamed("a").conditions.set_aside.value(),
              HasSubstr("jobs 1, 2, 3, 4, 5 failed"));
}

}  // namespace

}  // namespace muster::scheduler
