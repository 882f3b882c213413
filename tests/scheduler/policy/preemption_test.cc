#include "tests/scheduler/scenario.h"

namespace muster::scheduler {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class Preempting : public Scenario {};

TEST_F(Preempting, NobodyIsStoppedUnlessTheWholeJobThenFits) {
  AddNode("a", 4);
  const JobId firm = SubmitSpec(Firm(1));
  const JobId victim = SubmitSpec(Preemptible(3));
  const JobId urgent = SubmitSpec(WithPriority(1, Firm(4)));
  EXPECT_THAT(Stopping(), IsEmpty());
  Finish(firm);
  ASSERT_THAT(Stopping(), ElementsAre(victim));
  EXPECT_TRUE(Waits(urgent));
  Finish(victim);
  EXPECT_TRUE(Runs(urgent));
  EXPECT_EQ(LastAttempt(victim).retry_decision, RetryDecision::kRequeue);
}

TEST_F(Preempting, TheFewestAndLeastImportantGo) {
  AddNode("a", 8);
  SubmitSpec(WithPriority(1, Preemptible(2)));
  SubmitSpec(Preemptible(3));
  SubmitSpec(Preemptible(1));
  const JobId just_enough = SubmitSpec(Preemptible(2));
  SubmitSpec(WithPriority(5, Firm(2)));
  EXPECT_THAT(Stopping(), ElementsAre(just_enough));
}

TEST_F(Preempting, AJobWithACheckpointGoesBeforeOneWithUnsavedWork) {
  AddNode("a", 2);
  SubmitSpec(Preemptible(1));
  const JobId saved = SubmitSpec(Preemptible(1));
  Wait(absl::Hours(1));
  ASSERT_OK(cluster_->attempts().CommitCheckpoint(
      {.digest = "d", .task = {saved, 1, 0}}));
  SubmitSpec(WithPriority(1, Firm(1)));
  EXPECT_THAT(Stopping(), ElementsAre(saved));
}

TEST_F(Preempting,
       RoomThatIsBeingClearedIsNeitherClearedTwiceNorTakenByOthers) {
  AddNode("a", 4);
  for (int count = 0; count < 4; ++count) SubmitSpec(Preemptible(1));
  const JobId urgent = SubmitSpec(WithPriority(1, Firm(2)));
  const std::vector<JobId> victims = Stopping();
  ASSERT_THAT(victims, SizeIs(2));
  const JobId short_one = SubmitSpec(For(absl::Seconds(1), Firm(1)));

  Finish(victims[0]);
  EXPECT_TRUE(Waits(short_one) && Waits(victims[0]));
  EXPECT_THAT(Stopping(), ElementsAre(victims[1]));
  Finish(victims[1]);
  EXPECT_TRUE(Runs(urgent));
}

TEST_F(Preempting,
       ANewJobWaitsTenMinutesForOneOfItsOwnPriorityAndNoneTakesTurnsQuickly) {
  AddNode("a", 1);
  const JobId old = SubmitSpec(Preemptible(1));
  const JobId fresh = SubmitSpec(Preemptible(1), "another");
  Wait(absl::Minutes(9));
  EXPECT_THAT(Stopping(), IsEmpty());
  EXPECT_LE(cluster_->NextDeadline() - now_.steady, absl::Minutes(1));
  Wait(absl::Minutes(1));
  ASSERT_THAT(Stopping(), ElementsAre(old));
  Finish(old);
  EXPECT_TRUE(Runs(fresh));

  int preemptions = 0;
  for (int minute = 0; minute < 24 * 60; ++minute) {
    Wait(absl::Minutes(1));
    for (const JobId id : Stopping()) {
      ASSERT_OK(cluster_->attempts().CommitCheckpoint(
          {.digest = std::to_string(++preemptions),
           .task = {id, LastAttempt(id).number, 0}}));
      Finish(id);
    }
  }
  EXPECT_THAT(preemptions, testing::AllOf(testing::Ge(2), testing::Le(8)));
}

TEST_F(Preempting,
       TurnsAreNotTakenAtTheCostOfOwnWorkOrAJobsLifeOrWithinAnArray) {
  AddNode("a", 3);
  const JobId unsaved = SubmitSpec(Preemptible(1));
  JobSpec spec = Preemptible(1);
  spec.message.set_no_requeue(true);
  SubmitSpec(spec, "another");
  spec = Preemptible(1);
  spec.array = ArrayShape::Parse("0-9").value();
  const JobId element{Number(SubmitSpec(spec)) + 1};
  ASSERT_OK(cluster_->attempts().CommitCheckpoint({.task = {element, 1, 0}}));
  Wait(absl::Hours(5));
  EXPECT_THAT(Stopping(), IsEmpty());
  ASSERT_OK(cluster_->attempts().CommitCheckpoint({.task = {unsaved, 1, 0}}));
  Settle();
  EXPECT_THAT(Stopping(), ElementsAre(unsaved));
}

TEST_F(Preempting, AJobThatIsNotPreemptibleIsNeverStopped) {
  AddNode("a", 1);
  SubmitSpec(Firm(1));
  SubmitSpec(WithPriority(100, Preemptible(1)));
  Wait(absl::Hours(1000));
  EXPECT_THAT(Stopping(), IsEmpty());
}

}  // namespace

}  // namespace muster::scheduler
