#include "tests/scheduler/scenario.h"

namespace muster::scheduler {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Resizing : public Scenario {
 protected:
  static JobSpec Elastic(int least, int most, const std::string& more = "") {
    return SpecOf(absl::StrCat("ddp: true gpus: ", least, " max_gpus: ", most,
                               " ", more));
  }

  // Its processes start, and commit a checkpoint.
  void RunAndSave(JobId id) {
    ReportAll(id, Phase::kReady);
    ReportAll(id, Phase::kRunning);
    Checkpoint(id);
  }

  void Checkpoint(JobId id) {
    CHECK_OK(cluster_->attempts().CommitCheckpoint(
        {.digest = absl::StrCat(++checkpoints_),
         .task = {id, LastAttempt(id).number, 0}}));
    Settle();
  }

  // Saves, as a program does that handles SIGTERM, and exits.
  void Obey(JobId id) {
    Checkpoint(id);
    Finish(id);
  }

  void Pass(int seconds) {
    while (seconds-- > 0) Wait(absl::Seconds(1));
  }

  int Gpus(JobId id) const { return LastAttempt(id).Gpus(); }

  int checkpoints_ = 0;
};

TEST_F(Resizing, AJobStartsAtTheLargestSizeThatIsFree) {
  AddNode("a", 4);
  AddNode("b", 4);
  SubmitSpec(Firm(1));
  EXPECT_EQ(Gpus(SubmitSpec(Elastic(3, 24))), 6);
}

TEST_F(Resizing, WaitingJobsGetTheirGpusBeforeAnyIsExtra) {
  AddNode("a", 4);
  const JobId whole = SubmitSpec(Firm(4));
  const JobId elastic = SubmitSpec(Elastic(1, 4));
  const JobId later = SubmitSpec(Firm(2));
  Finish(whole);
  EXPECT_TRUE(Runs(later));
  EXPECT_EQ(Gpus(elastic), 2);
  // No agent hears of the size that it had for a moment.
  EXPECT_EQ(Attempts(elastic), 1);
}

TEST_F(Resizing, AnyJobTakesTheExtraGpusAndTheRestIsKeptMeanwhile) {
  AddNode("a", 4);
  const JobId elastic = SubmitSpec(WithPriority(9, Elastic(1, 4)));
  RunAndSave(elastic);
  const JobId three = SubmitSpec(Firm(3));
  ASSERT_THAT(Stopping(), ElementsAre(elastic));
  const JobId urgent = SubmitSpec(WithPriority(99, Firm(4)));
  Cancel(urgent);
  const JobId one = SubmitSpec(Firm(1));

  ReportAll(elastic, Phase::kExited);
  EXPECT_TRUE(Runs(three));
  EXPECT_TRUE(Waits(one));
  Finish(elastic);
  EXPECT_TRUE(Runs(elastic) && Waits(one));
  EXPECT_EQ(Gpus(elastic), 1);
}

TEST_F(Resizing, AJobShrinksBeforeAnotherIsPreempted) {
  AddNode("a", 5);
  SubmitSpec(WithPriority(-5, Preemptible(1)));
  const JobId elastic = SubmitSpec(Elastic(1, 4, "preemptible: true"));
  RunAndSave(elastic);
  SubmitSpec(WithPriority(1, Firm(1)));
  ASSERT_THAT(Stopping(), ElementsAre(elastic));
  EXPECT_TRUE(LastAttempt(elastic).IsResized());
  Obey(elastic);
  EXPECT_EQ(Gpus(elastic), 2);
}

TEST_F(Resizing, APreemptibleJobThatShrinksCanStillBePreempted) {
  AddNode("a", 4);
  const JobId elastic = SubmitSpec(Elastic(1, 4, "preemptible: true"));
  RunAndSave(elastic);
  const JobId small = SubmitSpec(Firm(1));
  ASSERT_TRUE(LastAttempt(elastic).IsResized());
  Cancel(small);
  const JobId urgent = SubmitSpec(WithPriority(1, Firm(4)));
  Obey(elastic);
  EXPECT_TRUE(Runs(urgent) && Waits(elastic));
}

TEST_F(Resizing, AJobThatHasNeverSavedKeepsItsSize) {
  AddNode("a", 5);
  const JobId other = SubmitSpec(Firm(2));
  const JobId elastic = SubmitSpec(Elastic(1, 4));
  ReportAll(elastic, Phase::kRunning);
  Finish(other);
  Wait(absl::Hours(1));
  Pass(60);
  const JobId four = SubmitSpec(Firm(4));
  EXPECT_THAT(Stopping(), IsEmpty());
  Checkpoint(elastic);
  Obey(elastic);
  EXPECT_TRUE(Runs(four) && Runs(elastic));
}

TEST_F(Resizing, AJobGrowsOnlyOnceGpusHaveStayedIdleForThreeRestarts) {
  AddNode("a", 4);
  const JobId elastic = SubmitSpec(Elastic(1, 4));
  RunAndSave(elastic);
  const JobId visitor = SubmitSpec(Firm(3));
  Pass(20);
  Obey(elastic);
  Pass(40);
  RunAndSave(elastic);
  Pass(300);
  Finish(visitor);
  Pass(170);
  EXPECT_THAT(Stopping(), IsEmpty());
  Pass(20);
  ASSERT_THAT(Stopping(), ElementsAre(elastic));
  Obey(elastic);
  EXPECT_EQ(Gpus(elastic), 4);
}

TEST_F(Resizing, AJobThatDoesNotSaveWhenStoppedGrowsJustAfterASave) {
  AddNode("a", 2);
  const JobId elastic = SubmitSpec(Elastic(1, 2));
  RunAndSave(elastic);
  Pass(1);
  const JobId visitor = SubmitSpec(Firm(1));
  Finish(elastic);
  RunAndSave(elastic);
  Finish(visitor);
  Pass(1000);
  EXPECT_THAT(Stopping(), IsEmpty());
  Checkpoint(elastic);
  Pass(2);
  EXPECT_THAT(Stopping(), ElementsAre(elastic));
}

TEST_F(Resizing, ExtraGpusPassAGuaranteeButNoCeiling) {
  AddNode("a", 8);
  SetQueue({.name = "vision", .gpus = 1, .max_gpus = 5});
  const JobId elastic = SubmitSpec(Elastic(1, 8, "queue: 'vision'"));
  EXPECT_EQ(Gpus(elastic), 1);
  RunAndSave(elastic);
  Restart();
  ASSERT_OK(Connect(MakeNodeInfo("a", 8),
                    {{.id = {elastic, 1, 0}, .status = {Phase::kRunning}}}));
  Pass(15);
  EXPECT_THAT(Stopping(), IsEmpty());  // It may not save when it is stopped.
  Checkpoint(elastic);
  Pass(2);
  Obey(elastic);
  EXPECT_EQ(Gpus(elastic), 4);

  RunAndSave(elastic);
  const JobId colleague = SubmitSpec(Preemptible(3, "vision"));
  Obey(elastic);
  EXPECT_TRUE(Runs(colleague));
  EXPECT_EQ(Gpus(elastic), 2);
}

TEST_F(Resizing, AJobThatIsSlowToStopKeepsOnlyItsOwnRoomFromOthersThatGrow) {
  AddNode("a", 6);
  const JobId blocker = SubmitSpec(Firm(3));
  SubmitSpec(Firm(1));
  const JobId second_blocker = SubmitSpec(Firm(2));
  const std::vector<JobId> jobs = {SubmitSpec(Elastic(1, 2)),
                                   SubmitSpec(Elastic(1, 2)),
                                   SubmitSpec(Elastic(1, 2))};
  Finish(blocker);
  for (const JobId id : jobs) RunAndSave(id);
  Finish(second_blocker);
  for (int round = 0; round < 2; ++round) {
    for (const JobId id : jobs) {
      Pass(15);
      Checkpoint(id);
    }
  }
  Pass(2);
  EXPECT_THAT(Stopping(), testing::SizeIs(2));
}

TEST_F(Resizing, AJobGoesOnWithoutALostNode) {
  AddNode("a", 2);
  AddNode("b", 2);
  const JobId elastic = SubmitSpec(Elastic(1, 4));
  RunAndSave(elastic);
  Disconnect("b");
  Wait(absl::Minutes(2));
  Report(elastic, 0, Phase::kFinished);
  EXPECT_EQ(Placement(elastic), "a:2");
}

TEST_F(Resizing, AJobThatIsCancelledWhileItShrinksEnds) {
  AddNode("a", 2);
  const JobId elastic = SubmitSpec(Elastic(1, 2));
  RunAndSave(elastic);
  SubmitSpec(Firm(1));
  Cancel(elastic);
  Finish(elastic);
  EXPECT_EQ(State(elastic), JobState::kCancelled);
}

}  // namespace
}  // namespace muster::scheduler
