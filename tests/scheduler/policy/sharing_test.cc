#include "tests/scheduler/scenario.h"

namespace muster::scheduler {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Two nodes of four GPUs.
class Sharing : public Scenario {
 protected:
  Sharing() {
    AddNode("a", 4);
    AddNode("b", 4);
  }
};

TEST_F(Sharing, OnlyPreemptibleJobsBorrowAndNoneGoesPastTheCeiling) {
  SetQueue({.name = "vision", .gpus = 2, .max_gpus = 4});
  EXPECT_TRUE(Runs(SubmitSpec(Firm(2, "vision"))));
  const JobId firm = SubmitSpec(Firm(1, "vision"));
  EXPECT_EQ(Why(firm).kind, WaitReason::Kind::kQueueLimit);
  EXPECT_THAT(Why(firm).summary,
              HasSubstr("only --preemptible jobs may borrow"));
  EXPECT_EQ(Forecast(firm).starts_now_with.at(0), "--preemptible");
  EXPECT_TRUE(Runs(SubmitSpec(Preemptible(2, "vision"))));
  EXPECT_THAT(Why(SubmitSpec(Preemptible(1, "vision"))).summary,
              HasSubstr("has a ceiling of 4"));
  EXPECT_THAT(cluster_->jobs().Submit({Preemptible(5, "vision")}).status(),
              FailsWith(absl::StatusCode::kOutOfRange, "ceiling of 4"));
}

TEST_F(Sharing, TheDefaultQueueKeepsOutOfWhatOthersAreGuaranteed) {
  SetQueue({.name = "vision", .gpus = 6});
  EXPECT_TRUE(Runs(SubmitSpec(Firm(2))));
  EXPECT_TRUE(Waits(SubmitSpec(Firm(1))));
  EXPECT_TRUE(Runs(SubmitSpec(Firm(6, "vision"))));
}

TEST_F(Sharing, AGuaranteeIsReclaimedAtOnceWhateverTheBorrowersPriority) {
  SetQueue({.name = "speech", .gpus = 4});
  SetQueue({.name = "vision", .gpus = 4});
  const JobId own = SubmitSpec(Firm(4, "vision"));
  const JobId borrower =
      SubmitSpec(WithPriority(100, Preemptible(4, "vision")));
  const JobId owner = SubmitSpec(Firm(3, "speech"));
  ASSERT_THAT(Stopping(), ElementsAre(borrower));
  EXPECT_THAT(LastAttempt(borrower).interruption->words,
              HasSubstr("give the queue speech its guaranteed GPUs back"));
  EXPECT_EQ(Why(owner).kind, WaitReason::Kind::kPreempting);

  Finish(borrower);
  EXPECT_TRUE(Runs(owner) && Runs(own) && Waits(borrower));
  EXPECT_THAT(Stopping(), IsEmpty());
}

TEST_F(Sharing, RoomThatComesFreeGoesToItsOwnerBeforeAnyBorrower) {
  const JobId blocker = SubmitSpec(Firm(8));
  SetQueue({.name = "speech", .gpus = 4});
  const JobId borrower = SubmitSpec(WithPriority(1, Preemptible(8)));
  const JobId owner = SubmitSpec(Firm(1, "speech"));
  Finish(blocker);
  EXPECT_TRUE(Runs(owner));
  EXPECT_EQ(Attempts(borrower), 0);
}

TEST_F(Sharing, AQueueWithinItsGuaranteeLosesNothingToAnother) {
  SetQueue({.name = "speech", .gpus = 4});
  SetQueue({.name = "vision", .gpus = 4});
  SubmitSpec(Preemptible(4, "vision"));
  SubmitSpec(Firm(4, "speech"));
  SubmitSpec(WithPriority(100, Preemptible(1, "speech")));
  Wait(absl::Hours(100));
  EXPECT_THAT(Stopping(), IsEmpty());
}

TEST_F(Sharing, ATiedQueueKeepsToItsNodesAndFirmJobsOfOthersKeepOff) {
  Label("a", {{"owner", "lab"}});
  SetQueue({.name = "lab", .gpus = 4, .node_labels = {{"owner", "lab"}}});
  EXPECT_EQ(Placement(SubmitSpec(Firm(1))), "b:1");
  const JobId guest = SubmitSpec(Preemptible(4));
  EXPECT_EQ(Placement(guest), "a:4");
  const JobId own = SubmitSpec(Firm(1, "lab"));
  ASSERT_THAT(Stopping(), ElementsAre(guest));
  Finish(guest);
  EXPECT_EQ(Placement(own), "a:1");
}

TEST_F(Sharing, AGuestOnTiedNodesMovesEvenWithinItsOwnGuarantee) {
  Label("a", {{"owner", "lab"}});
  SetQueue({.name = "lab", .gpus = 4, .node_labels = {{"owner", "lab"}}});
  const JobId guest = SubmitSpec(Preemptible(4));
  ASSERT_EQ(Placement(guest), "a:4");
  const JobId own = SubmitSpec(Firm(4, "lab"));
  ASSERT_THAT(Stopping(), ElementsAre(guest));
  Finish(guest);
  EXPECT_EQ(Placement(own) + " " + Placement(guest), "a:4 b:4");
}

TEST_F(Sharing, AGangThatMustBorrowDoesNotKeepItsQueueFromItsGuarantee) {
  SetQueue({.name = "speech", .gpus = 4});
  SubmitSpec(Firm(4));
  SubmitSpec(Preemptible(8, "speech"));
  const JobId borrower = SubmitSpec(Preemptible(4));
  SubmitSpec(Firm(1, "speech"));
  EXPECT_THAT(Stopping(), ElementsAre(borrower));
}

TEST_F(Sharing, AJobBehindOneThatWaitsForTheCeilingIsToldSo) {
  SetQueue({.name = "speech", .gpus = 4, .max_gpus = 4});
  SubmitSpec(Firm(2, "speech"));
  SubmitSpec(Firm(4, "speech"));
  const WaitForecast forecast = Forecast(SubmitSpec(Firm(1, "speech")));
  EXPECT_EQ(forecast.starts_in, std::nullopt);
  EXPECT_THAT(forecast.details.at(0),
              HasSubstr("may still hold is kept for that job"));
}

TEST_F(Sharing, AnArrayAtItsThrottleIsAheadOfNobody) {
  JobSpec array = For(absl::Hours(1), Firm(4));
  array.array = ArrayShape::Parse("0-99999%2").value();
  SubmitSpec(array);
  const WaitForecast forecast = Forecast(SubmitSpec(Firm(1)));
  EXPECT_EQ(forecast.jobs_ahead, 0);
  EXPECT_EQ(forecast.starts_in, absl::Hours(1));
}

TEST_F(Sharing, AQueueGivesAndBoundsTimeLimits) {
  SetQueue({.name = "debug",
            .default_time_limit = absl::Minutes(10),
            .max_time_limit = absl::Hours(1)});
  EXPECT_EQ(jobs_.at(SubmitSpec(Firm(1, "debug"))).spec->time_limit,
            absl::Minutes(10));
  EXPECT_THAT(
      cluster_->jobs().Submit({For(absl::Hours(2), Firm(1, "debug"))}).status(),
      FailsWith(absl::StatusCode::kOutOfRange, "more than the 1h"));
  EXPECT_THAT(
      cluster_->jobs().Submit({Firm(1, "debgu")}).status(),
      FailsWith(absl::StatusCode::kInvalidArgument, "has debug, default"));
}

TEST_F(Sharing, WhoHasUsedLessGoesFirstAlsoAfterARestartUntilUseFades) {
  const JobId long_ago = SubmitSpec(Firm(8), "heavy");
  Wait(absl::Hours(10));
  Finish(long_ago);
  Restart();
  AddNode("a", 4);
  AddNode("b", 4);
  const auto first_of_two = [&] {
    const JobId blocker = SubmitSpec(Firm(8), "third");
    const JobId heavy = SubmitSpec(Firm(8), "heavy");
    const JobId light = SubmitSpec(Firm(8), "light");
    Finish(blocker);
    const auto [first, second] =
        Runs(heavy) ? std::pair(heavy, light) : std::pair(light, heavy);
    Cancel(second);
    Wait(absl::Hours(1));
    Finish(first);
    return jobs_.at(first).owner;
  };
  EXPECT_EQ(first_of_two(), "light");
  Wait(absl::Hours(24 * 7));
  EXPECT_EQ(first_of_two(), "light");
  EXPECT_EQ(first_of_two(), "heavy");
}

TEST_F(Sharing, TwoUsersTakeTurnsAtRoomThatComesFreeAtOnce) {
  const JobId blocker = SubmitSpec(Firm(8), "third");
  for (const char* owner : {"early", "late"}) {
    for (int count = 0; count < 8; ++count) SubmitSpec(Firm(1), owner);
  }
  Finish(blocker);
  EXPECT_EQ(cluster_->state().users.at("early").use.jobs, 4);
  EXPECT_EQ(cluster_->state().users.at("late").use.jobs, 4);
}

TEST_F(Sharing, AUserAtALimitHoldsNobodyElseBack) {
  cluster_->accounts().SetLimits(
      "capped", {.max_gpus = 3, .max_jobs = 2, .max_priority = 5});
  const JobId first = SubmitSpec(Firm(2), "capped");
  const JobId too_wide = SubmitSpec(Firm(2), "capped");
  EXPECT_EQ(Why(too_wide).summary, "capped holds 2 GPUs, and may hold 3");
  EXPECT_TRUE(Runs(SubmitSpec({}, "capped")));
  EXPECT_EQ(Why(SubmitSpec({}, "capped")).summary,
            "capped may run 2 jobs at a time");
  EXPECT_TRUE(Runs(SubmitSpec(Firm(6))));
  EXPECT_THAT(
      cluster_->jobs().Submit({WithPriority(6, Firm(1)), "capped"}).status(),
      FailsWith(absl::StatusCode::kOutOfRange, "cap of 5"));
  Finish(first);
  EXPECT_TRUE(Runs(too_wide));
}

TEST_F(Sharing, OnlyJobsThatEndInTimeFillTheGapBeforeAGang) {
  const JobId running = SubmitSpec(For(absl::Hours(4), Firm(5)));
  const JobId gang = SubmitSpec(For(absl::Hours(1), Firm(8)));
  const JobId endless = SubmitSpec(Firm(1));
  const JobId too_long = SubmitSpec(For(absl::Hours(5), Firm(1)));
  const JobId in_time = SubmitSpec(For(absl::Hours(3), Firm(1)));
  EXPECT_TRUE(Waits(endless) && Waits(too_long) && Runs(in_time));

  EXPECT_EQ(Forecast(gang).starts_in, absl::Hours(4));
  const WaitForecast forecast = Forecast(too_long);
  EXPECT_THAT(forecast.first_ahead, ElementsAre(gang, endless));
  EXPECT_EQ(forecast.starts_in, absl::Hours(5));
  EXPECT_EQ(forecast.starts_now_with.at(0), "--time-limit 3h59m");

  Finish(in_time);
  Finish(running);
  EXPECT_TRUE(Runs(gang));
}

TEST_F(Sharing, NoStartIsEstimatedBehindAJobWithoutALimit) {
  SubmitSpec(Firm(5));
  const WaitForecast forecast = Forecast(SubmitSpec(Firm(8)));
  EXPECT_EQ(forecast.starts_in, std::nullopt);
  EXPECT_EQ(forecast.starts_now_with.at(0), "--gpus 3");
}

TEST_F(Sharing, APreemptibleJobFillsReservedRoomAndYieldsItInTime) {
  const JobId running = SubmitSpec(For(absl::Hours(1), Firm(5)));
  const JobId gang = SubmitSpec(Firm(8));
  const JobId filler = SubmitSpec(Preemptible(3));
  EXPECT_TRUE(Runs(filler));
  EXPECT_EQ(Forecast(gang).starts_in, absl::Hours(1));
  Finish(running);
  ASSERT_THAT(Stopping(), ElementsAre(filler));
  Finish(filler);
  EXPECT_TRUE(Runs(gang));
}

TEST_F(Sharing, RefusalsAreCountedByNode) {
  AddNode("c", 4);
  AddNode("d", 4);
  ASSERT_OK(cluster_->nodes().Drain("d", "drained", /*evict=*/false));
  SubmitSpec(Firm(12));
  EXPECT_EQ(
      Why(Submit({.gpus = 2})).summary,
      "waiting for 2 GPUs on one node: 3 nodes lack free GPUs, 1 is drained");
}

}  // namespace

}  // namespace muster::scheduler
