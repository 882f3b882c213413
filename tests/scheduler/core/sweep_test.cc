#include <cmath>
#include <set>
#include <string>
#include <vector>

#include "tests/scheduler/scenario.h"
#include "tests/support.h"

namespace muster::scheduler {
namespace {

class Sweeps : public Scenario {
 protected:
  Sweeps() { AddNode("a", 4); }

  // Six trials of one GPU, with rungs at the steps 1 and 2.
  JobId SubmitSweep(absl::Duration max_time = absl::ZeroDuration()) {
    JobSpec spec = SpecOf(R"pb(
      gpus: 1
      ddp: true
      array: "0-5"
      sweep {
        parameters {
          name: "lr"
          choices: [ "1", "2", "3" ]
        }
        parameters {
          name: "batch"
          choices: [ "8", "16" ]
        }
        metric: "accuracy"
        maximize: true
        early_stopping { min_steps: 1 factor: 2 max_steps: 4 }
      })pb");
    spec.message.mutable_sweep()->mutable_max_time()->set_seconds(
        absl::ToInt64Seconds(max_time));
    return sweep_ = SubmitSpec(std::move(spec));
  }

  JobId Trial(int index) const { return JobId{Number(sweep_) + 1 + index}; }

  void Reports(int index, const std::vector<double>& results) {
    cluster_->sweeps().ReportResults(sweep_, Trial(index), results);
    Settle();
  }

  JobId sweep_ = {};
};

TEST_F(Sweeps, AGridChangesItsLastParameterFastest) {
  SubmitSweep();
  EXPECT_THAT(jobs_.at(Trial(1)).spec->message.params(),
              testing::UnorderedElementsAre(testing::Pair("lr", "1"),
                                            testing::Pair("batch", "16")));
  EXPECT_THAT(jobs_.at(Trial(2)).spec->message.params(),
              testing::UnorderedElementsAre(testing::Pair("lr", "2"),
                                            testing::Pair("batch", "8")));
}

TEST_F(Sweeps, ATrialGoesOnOnlyAmongTheBestOfItsRungAlsoAfterARestart) {
  SubmitSweep();
  Reports(0, {0.5});
  Reports(1, {0.7});
  EXPECT_THAT(Stopping(), testing::IsEmpty());
  Restart();
  Reports(2, {0.6, 0.99});
  Reports(3, {0.65});  // Of four, two go on.
  Reports(0, {0.5});   // It has passed that rung.
  EXPECT_THAT(Stopping(), testing::ElementsAre(Trial(2)));
  EXPECT_THAT(*jobs_.at(Trial(2)).cancellation,
              testing::HasSubstr("at step 1 its accuracy of 0.6"));
  EXPECT_EQ(jobs_.at(sweep_).array->rungs.size(), 1);
}

TEST_F(Sweeps, WhatIsNotFiniteIsStoppedAndHoldsNobodyBack) {
  SubmitSweep();
  Reports(0, {NAN});
  Reports(1, {INFINITY});
  Reports(2, {0.1});
  EXPECT_THAT(Stopping(), testing::ElementsAre(Trial(0), Trial(1)));
}

TEST_F(Sweeps, OneTrialThatSucceedsIsEnoughForTheSweepAndItsDependent) {
  const JobId after = SubmitSpec(After(SubmitSweep()));
  Reports(0, {NAN});
  Finish(Trial(0));
  for (int index = 1; index < 5; ++index) Fail(Trial(index));
  EXPECT_TRUE(Waits(after));
  Finish(Trial(5));
  EXPECT_EQ(State(sweep_), JobState::kSucceeded);
  EXPECT_EQ(jobs_.at(sweep_).array->stopped_early, 1);
  EXPECT_TRUE(Runs(after));
}

TEST_F(Sweeps, ItsTimeRunsFromTheFirstStartAndAcrossARestart) {
  const JobId blocker = SubmitSpec(Firm(4));
  SubmitSweep(absl::Seconds(30));
  Wait(absl::Hours(1));
  Finish(blocker);
  Wait(absl::Seconds(20));
  Restart();
  EXPECT_THAT(Stopping(), testing::IsEmpty());
  Wait(absl::Seconds(11));
  EXPECT_THAT(Stopping(),
              testing::ElementsAre(Trial(0), Trial(1), Trial(2), Trial(3)));
  EXPECT_EQ(jobs_.at(sweep_).ElementWithId(Trial(5)).State(),
            JobState::kCancelled);
  AddNode("a", 4);
  for (int index = 0; index < 4; ++index) Finish(Trial(index));
  EXPECT_EQ(State(sweep_), JobState::kFailed);
}

TEST_F(Sweeps, AChangeReachesTheTrialsAndLeavesThemTheirParameters) {
  SubmitSpec(Firm(4));
  JobSpec spec = *jobs_.at(SubmitSweep()).spec;
  spec.message.set_name("changed");
  ASSERT_OK(cluster_->jobs().Change(sweep_, spec));
  Settle();
  EXPECT_EQ(jobs_.at(Trial(0)).spec->message.name(), "changed");
  EXPECT_EQ(jobs_.at(Trial(0)).spec->message.params().at("batch"), "8");
}

TEST(RandomSearch, CoversItsRangesAndDependsOnTheSeedAlone) {
  v1::Sweep sweep = SpecOf(R"pb(
                      sweep {
                        search: SEARCH_RANDOM
                        parameters {
                          name: "lr"
                          range { min: 1e-6 max: 1 log: true }
                        }
                        parameters {
                          name: "layers"
                          range { min: -1 max: 2 integer: true }
                        }
                      })pb")
                        .sweep();
  std::set<std::string> layers;
  int below_the_middle = 0;
  for (int index = 0; index < 1000; ++index) {
    const Params params = ParamsOfTrial(sweep, index);
    const double lr = std::stod(params.at("lr"));
    ASSERT_TRUE(lr >= 1e-6 && lr <= 1) << lr;
    below_the_middle += lr < 1e-3 ? 1 : 0;
    layers.insert(params.at("layers"));
  }
  EXPECT_NEAR(below_the_middle, 500, 60);
  EXPECT_THAT(layers, testing::ElementsAre("-1", "0", "1", "2"));
  const Params first = ParamsOfTrial(sweep, 0);
  EXPECT_EQ(ParamsOfTrial(sweep, 0), first);
  sweep.set_seed(int64_t{1} << 40);
  EXPECT_NE(ParamsOfTrial(sweep, 0), first);
}

TEST_F(Sweeps, APipelineIsTakenWholeOrNotAtAll) {
  Submission second = {.spec = After(JobId{-1})};
  (*second.spec.message.mutable_inputs())["model"].set_job(-1);
  Submission too_large = {.spec = Firm(5)};
  EXPECT_FALSE(cluster_->jobs().SubmitAll({{}, second, too_large}).ok());
  Settle();
  EXPECT_THAT(jobs_, testing::IsEmpty());

  SubmitSpec({});
  const std::vector<JobId> ids =
      cluster_->jobs().SubmitAll({{}, second}).value();
  Settle();
  EXPECT_EQ(jobs_.at(ids[1]).spec->message.inputs().at("model").job(),
            Number(ids[0]));
  EXPECT_TRUE(Runs(ids[0]) && Waits(ids[1]));
}

}  // namespace

}  // namespace muster::scheduler
