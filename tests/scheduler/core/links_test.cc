#include "tests/scheduler/scenario.h"

namespace muster::scheduler {
namespace {

using Condition = v1::Dependency::Condition;

JobId Plus(JobId id, int64_t offset) { return JobId{Number(id) + offset}; }

class Links : public Scenario {
 protected:
  Links() { AddNode("a", 4); }

  JobId SubmitArray(std::string_view indices, JobSpec spec = Firm(1)) {
    spec.array = ArrayShape::Parse(indices).value();
    return SubmitSpec(std::move(spec));
  }

  JobId SubmitAfter(JobId id, Condition condition) {
    return SubmitSpec(scheduler::After(id, condition));
  }
};

TEST_F(Links, AHugeArrayCostsOnlyTheElementsAtItsFront) {
  const JobId array = SubmitArray("0-99999");
  EXPECT_EQ(jobs_.size(), 1 + 4 + 1);
  EXPECT_EQ(SubmitSpec({}), Plus(array, 100'001));
  Cancel(array);
  for (int place = 1; place <= 4; ++place) Finish(Plus(array, place));
  EXPECT_EQ(State(array), JobState::kCancelled);
  EXPECT_EQ(jobs_.at(array).array->cancelled, 100'000);
  EXPECT_EQ(jobs_.size(), 1 + 4 + 1 + 1);
}

TEST_F(Links, TheThrottleHoldsAndTheArrayEndsWithItsFirstFailure) {
  const JobId array = SubmitArray("10-16:2%2");
  EXPECT_EQ(Why(Plus(array, 3)).kind, WaitReason::Kind::kArrayLimit);
  EXPECT_TRUE(Runs(SubmitSpec(Firm(2))));
  Fail(Plus(array, 2));
  EXPECT_TRUE(Runs(Plus(array, 3)) && Waits(Plus(array, 4)));
  EXPECT_EQ(jobs_.at(Plus(array, 3)).element->index, 14);
  for (const int place : {1, 3, 4}) Finish(Plus(array, place));
  EXPECT_EQ(State(array), JobState::kFailed);
  EXPECT_EQ(jobs_.at(array).array->first_failure, Plus(array, 2));
}

TEST_F(Links, ElementsThatAreNotMadeYetCanBeCancelledHeldAndAwaited) {
  const JobId array = SubmitArray("0-4%1");
  Cancel(Plus(array, 3));
  cluster_->jobs().Hold(Plus(array, 2), "held", /*stop=*/false);
  const JobId dependent =
      SubmitAfter(Plus(array, 5), v1::Dependency::CONDITION_SUCCESS);
  for (const int place : {1, 4, 5}) {
    ASSERT_TRUE(Runs(Plus(array, place)) && Waits(dependent));
    Finish(Plus(array, place));
  }
  EXPECT_TRUE(Runs(dependent));
  cluster_->jobs().Release(array);
  Settle();
  Finish(Plus(array, 2));
  EXPECT_EQ(State(array), JobState::kCancelled);
}

TEST_F(Links, EachConditionIsMetOrEndsItsJobWhetherTheOtherEndedBeforeOrAfter) {
  for (const JobState ending :
       {JobState::kSucceeded, JobState::kFailed, JobState::kCancelled}) {
    for (const Condition condition :
         {v1::Dependency::CONDITION_SUCCESS, v1::Dependency::CONDITION_FAILURE,
          v1::Dependency::CONDITION_ANY}) {
      const JobId first = SubmitSpec({});
      const JobId early = SubmitAfter(first, condition);
      if (ending == JobState::kCancelled) Cancel(first);
      ASSERT_TRUE(Waits(early));
      ending == JobState::kFailed ? Fail(first) : Finish(first);
      const bool is_met = condition == v1::Dependency::CONDITION_ANY ||
                          (condition == v1::Dependency::CONDITION_SUCCESS &&
                           ending == JobState::kSucceeded) ||
                          (condition == v1::Dependency::CONDITION_FAILURE &&
                           ending != JobState::kSucceeded);
      for (const JobId dependent : {early, SubmitAfter(first, condition)}) {
        EXPECT_EQ(State(dependent),
                  is_met ? JobState::kStarting : JobState::kCancelled);
        EXPECT_EQ(jobs_.at(dependent).dependency_unmet, !is_met);
        if (is_met) Finish(dependent);
      }
    }
  }
}

TEST_F(Links, AStartIsThatOfTheProcessesAndOfAnArraysLastElement) {
  const JobId array = SubmitArray("0-1%1");
  const JobId after_first =
      SubmitAfter(Plus(array, 1), v1::Dependency::CONDITION_START);
  const JobId after_all = SubmitAfter(array, v1::Dependency::CONDITION_START);
  const JobId after_both = SubmitSpec(After(
      Plus(array, 1), v1::Dependency::CONDITION_START, After(Plus(array, 1))));
  EXPECT_TRUE(Waits(after_first));
  ReportAll(Plus(array, 1), Phase::kReady);
  ReportAll(Plus(array, 1), Phase::kRunning);
  EXPECT_TRUE(Runs(after_first) && Waits(after_all) && Waits(after_both));
  EXPECT_TRUE(
      Runs(SubmitAfter(Plus(array, 1), v1::Dependency::CONDITION_START)));
  Cancel(Plus(array, 2));
  EXPECT_TRUE(Runs(after_all) && Waits(after_both));
}

TEST_F(Links, EachElementFollowsItsCounterpartWheneverThatEnded) {
  const JobId first = SubmitArray("0-3", {});
  Finish(Plus(first, 4));
  Fail(Plus(first, 3));
  const JobId second =
      SubmitArray("0-4", After(first, v1::Dependency::CONDITION_EACH));
  EXPECT_TRUE(Runs(Plus(second, 4)) && Waits(Plus(second, 1)));
  EXPECT_EQ(State(Plus(second, 3)), JobState::kCancelled);
  Finish(Plus(first, 2));
  EXPECT_TRUE(Runs(Plus(second, 2)) && Waits(Plus(second, 1)));
  Restart();
  Cancel(Plus(first, 1));
  EXPECT_FALSE(jobs_.at(second).cancellation);
  EXPECT_TRUE(Runs(Plus(second, 2)));
}

TEST_F(Links, ElementsWithoutACounterpartNeedTheWholeArrayToSucceed) {
  for (const bool fails : {false, true}) {
    const JobId first = SubmitArray("0-1", {});
    const JobSpec each = After(first, v1::Dependency::CONDITION_EACH);
    const JobId early = SubmitArray("1-2", each);
    const JobId single = SubmitSpec(each);
    Finish(Plus(first, 2));
    EXPECT_TRUE(Runs(Plus(early, 1)) && Waits(Plus(early, 2)) && Waits(single));
    fails ? Fail(Plus(first, 1)) : Finish(Plus(first, 1));
    const JobId late = SubmitArray("1-2", each);
    EXPECT_TRUE(Runs(Plus(early, 1)) && Runs(Plus(late, 1)));
    for (const JobId id : {Plus(early, 2), Plus(late, 2), single})
      EXPECT_EQ(State(id), fails ? JobState::kCancelled : JobState::kStarting);
  }
}

TEST_F(Links, OneFailedElementEndsWhatNeedsItsArrayToSucceed) {
  const JobId array = SubmitArray("0-1");
  const JobId early = SubmitAfter(array, v1::Dependency::CONDITION_SUCCESS);
  const JobId clean_up = SubmitAfter(array, v1::Dependency::CONDITION_FAILURE);
  Fail(Plus(array, 1));
  EXPECT_TRUE(jobs_.at(early).dependency_unmet);
  EXPECT_TRUE(jobs_.at(SubmitAfter(array, v1::Dependency::CONDITION_SUCCESS))
                  .dependency_unmet);
  EXPECT_TRUE(Waits(clean_up));
  Finish(Plus(array, 2));
  EXPECT_TRUE(Runs(clean_up));
}

TEST_F(Links, AFailureEndsALongChainAlsoAfterARestart) {
  const JobId first = SubmitSpec({});
  JobId last = first;
  for (int link = 0; link < 2000; ++link)
    last = SubmitAfter(last, v1::Dependency::CONDITION_SUCCESS);
  const JobId array = SubmitArray("0-9", scheduler::After(last));
  Restart();
  AddNode("a", 4);
  Fail(first);
  EXPECT_TRUE(jobs_.at(array).dependency_unmet);
  EXPECT_TRUE(cluster_->state().jobs.empty());
}

}  // namespace

}  // namespace muster::scheduler
