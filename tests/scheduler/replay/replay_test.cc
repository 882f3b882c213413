#include <random>

#include "scheduler/policy/fifo_policy.h"
#include "scheduler/replay/summary.h"
#include "tests/scheduler/scenario.h"

namespace muster::scheduler {
namespace {

void AddJob(Workload& workload, int64_t submit, int64_t duration,
            JobSpec spec) {
  workload.jobs.push_back({"", "someone", absl::Seconds(submit),
                           absl::Seconds(duration), std::move(spec)});
}

Replay ReplayWithDefaults(const Workload& workload) {
  return RunReplay(workload, std::make_unique<DefaultPolicy>());
}

TEST(Replaying, ARestartCostsFortySecondsOrSixtyAboveEightGpus) {
  for (const auto& [gpus, cost] : {std::pair(8, 40), {9, 60}}) {
    Workload workload = {.nodes = {MakeNodeInfo("a", gpus)}};
    AddJob(workload, 0, 10'000, Preemptible(gpus));
    AddJob(workload, 5000, 100, Preemptible(1));
    const Summary summary = Summarise(workload, ReplayWithDefaults(workload));
    EXPECT_EQ(summary.all.preemptions, 1);
    EXPECT_EQ(summary.all.wait.median, 0);
    EXPECT_EQ(summary.all.wait.max, 100 + cost);
  }
}

TEST(Replaying, FifoLetsNothingPassWithinAQueue) {
  Workload workload = {.nodes = {MakeNodeInfo("a", 2)},
                       .queues = {{.name = "other"}}};
  AddJob(workload, 0, 100, Preemptible(1));
  AddJob(workload, 1, 100, Preemptible(2));
  AddJob(workload, 2, 1, Preemptible(1));
  AddJob(workload, 3, 1, Preemptible(1, "other"));
  const Replay replay = RunReplay(workload, std::make_unique<FifoPolicy>());
  EXPECT_EQ(replay.replayed_jobs[2].end, absl::Seconds(201));
  EXPECT_EQ(replay.replayed_jobs[3].end, absl::Seconds(4));
}

TEST(Replaying, AnElasticJobRunsAtTheSpeedOfEachSizeAndPaysForEachResize) {
  Workload workload = {.nodes = {MakeNodeInfo("a", 4)}};
  AddJob(workload, 0, 10'000, SpecOf("ddp: true gpus: 1 max_gpus: 4"));
  workload.jobs.back().usual_gpus = 2;
  AddJob(workload, 1000, 2040, Firm(3));
  const Replay replay = ReplayWithDefaults(workload);
  // It grows once the GPUs have been idle for three times the 40 s.
  const double left = 10'000 - (1000 * 1.8) - ((2040 - 40 + 120) * 0.55);
  EXPECT_EQ(replay.replayed_jobs[0].resizes, 2);
  EXPECT_NEAR(absl::ToDoubleSeconds(replay.replayed_jobs[0].end),
              3040 + 120 + 40 + (left / 1.8), 0.01);
  EXPECT_EQ(replay.replayed_jobs[1].end, absl::Seconds(3040));
}

TEST(Replaying, WideOverdueJobsLeaveAnOverloadedQueueToShortOnesAndStillEnd) {
  constexpr int kWide = 12;
  Workload workload = {.nodes = {MakeNodeInfo("a", 8)}};
  for (int count = 0; count < kWide; ++count)
    AddJob(workload, 0, 5 * 3600, Preemptible(8));
  for (int64_t time = 0; time < 60 * 86'400; time += 300)
    AddJob(workload, time, 1000, Preemptible(1));
  const Replay replay = ReplayWithDefaults(workload);
  for (int place = 0; place < kWide; ++place)
    EXPECT_LT(replay.replayed_jobs[place].end, absl::Hours(40 * 24));
  // One after another, they would keep the short ones out for two days.
  for (size_t place = kWide; place < workload.jobs.size(); ++place)
    ASSERT_LT(replay.replayed_jobs[place].end - workload.jobs[place].submit,
              absl::Hours(24));
}

// Short jobs keep coming for ten days, a little faster than they can be served.
class UnderAFlood : public testing::TestWithParam<bool> {
 protected:
  JobSpec Spec(int gpus) const {
    return GetParam() ? Preemptible(gpus) : Firm(gpus);
  }

  void Flood() {
    std::mt19937 random(1);
    for (int64_t time = 0; time < 10 * 86'400; time += 500)
      AddJob(workload_, time, 200 + static_cast<int64_t>(random() % 4000),
             Spec(1));
  }

  Workload workload_ = {.nodes = {MakeNodeInfo("a", 2), MakeNodeInfo("b", 2)}};
};

TEST_P(UnderAFlood, NeitherAGangNorALongJobStarves) {
  AddJob(workload_, 3000, 4 * 3600, Spec(4));
  AddJob(workload_, 3000, 24 * 3600, Spec(1));
  Flood();
  const Replay replay = ReplayWithDefaults(workload_);
  EXPECT_LT(replay.replayed_jobs[0].end, absl::Hours(24));
  EXPECT_LT(replay.replayed_jobs[1].end, absl::Hours(5 * 24));
}

INSTANTIATE_TEST_SUITE_P(PreemptibleOrNot, UnderAFlood, testing::Bool());

TEST(Replaying, AGangGetsItsTurnAmongJobsThatKeepPreemptingEachOther) {
  Workload workload = {.nodes = {MakeNodeInfo("a", 8)}};
  AddJob(workload, 500, 100, Preemptible(8));
  for (int64_t time = 0; time < 86'400; time += 60)
    AddJob(workload, time, 3000, Preemptible(1));
  EXPECT_LT(ReplayWithDefaults(workload).replayed_jobs[0].end, absl::Hours(7));
}

TEST(Replaying, AGangThatWaitsForAServiceDoesNotLetOthersStarve) {
  Workload workload = {.nodes = {MakeNodeInfo("a", 2)}};
  AddJob(workload, 0, 30 * 86'400, Firm(1));
  AddJob(workload, 0, 3 * 3600, Preemptible(1));
  AddJob(workload, 1, 100, Preemptible(2));
  for (int64_t time = 0; time < 3 * 86'400; time += 400)
    AddJob(workload, time, 500, Preemptible(1));
  EXPECT_LT(ReplayWithDefaults(workload).replayed_jobs[1].end, absl::Hours(24));
}

TEST(Replaying, WeeksOfOverloadDoNotMakeShortJobsWaitTheirTurn) {
  Workload workload = {.nodes = {MakeNodeInfo("a", 8), MakeNodeInfo("b", 8)}};
  constexpr int kLongJobs = 100;
  for (int count = 0; count < kLongJobs; ++count)
    AddJob(workload, 0, 5 * 86'400, Preemptible(1));
  for (int64_t day = 1; day <= 20; ++day)
    AddJob(workload, day * 86'400, 300, Preemptible(1));
  const Replay replay = ReplayWithDefaults(workload);
  for (size_t place = kLongJobs; place < workload.jobs.size(); ++place)
    EXPECT_LT(replay.replayed_jobs[place].end - workload.jobs[place].submit,
              absl::Hours(1));
}

}  // namespace

}  // namespace muster::scheduler
