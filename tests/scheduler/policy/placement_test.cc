#include <random>
#include <set>

#include "tests/scheduler/scenario.h"

namespace muster::scheduler {
namespace {

using testing::HasSubstr;

class Placing : public Scenario {};

TEST_F(Placing, HigherPriorityGoesFirstAndThenArrival) {
  AddNode("a", 1);
  JobId running = Submit({.gpus = 1});
  const JobId early = Submit({.gpus = 1});
  const JobId late = Submit({.gpus = 1, .millicpus = 1000});
  const JobId urgent = Submit({.gpus = 1}, /*priority=*/5);
  for (const JobId next : {urgent, early, late}) {
    EXPECT_EQ(State(next), JobState::kQueued);
    ReportAll(std::exchange(running, next), Phase::kFinished);
    ASSERT_EQ(State(next), JobState::kStarting);
  }
}

TEST_F(Placing, GangWaitsUntilEveryRankFitsAndSmallJobsDoNotStarveIt) {
  AddNode("a", 2);
  AddNode("b", 2);
  const JobId first = Submit({.gpus = 1});
  const JobId gang = Submit({.gpus = 4, .nodes = 2});
  const JobId small = Submit({.gpus = 1});
  const JobId without_gpus = Submit({});
  EXPECT_EQ(Why(gang).summary,
            "waiting for 4 GPUs over 2 nodes: 1 node lacks free GPUs, 1 has "
            "room for only a part");
  EXPECT_THAT(Why(small).summary, HasSubstr("behind job 2"));
  EXPECT_EQ(State(without_gpus), JobState::kStarting);
  ReportAll(first, Phase::kFinished);
  EXPECT_EQ(TaskOf(gang, 0).allocation.gpus.size() +
                TaskOf(gang, 1).allocation.gpus.size(),
            4);
  EXPECT_EQ(State(small), JobState::kQueued);
}

TEST_F(Placing, AJobThatNeedsAnOfflineNodeHoldsNobodyBack) {
  AddNode("small", 1);
  AddNode("large", 8);
  Disconnect("large");
  const JobId large = Submit({.gpus = 8});
  EXPECT_EQ(Why(large).kind, WaitReason::Kind::kNoSuitableNodes);
  EXPECT_EQ(Placement(Submit({.gpus = 1})), "small:1");
  AddNode("large", 8);
  EXPECT_EQ(Placement(large), "large:8");
}

TEST_F(Placing, BestFitGoesByGpusThenCpusThenMemory) {
  AddNode("big", 8, 8, 8);
  AddNode("many-cpus", 2, 64, 16);
  AddNode("much-memory", 2, 16, 512);
  AddNode("tight", 2, 16, 64);
  EXPECT_EQ(Placement(Submit({.gpus = 2})), "tight:2");
  EXPECT_EQ(Placement(Submit({.gpus = 2, .millicpus = 32'000})), "many-cpus:2");
  EXPECT_EQ(Placement(Submit({.gpus = 1})), "much-memory:1");
}

TEST_F(Placing, DdpTakesAsFewNodesAsFitAndSpreadsEvenlyIfItCan) {
  AddNode("a", 4);
  AddNode("b", 4);
  AddNode("c", 1);
  for (const auto& [gpus, placement] :
       {std::pair(3, "a:3"), {6, "a:3 b:3"}, {9, "a:4 b:4 c:1"}}) {
    const JobId job = Submit({.gpus = gpus, .ddp = true});
    EXPECT_EQ(Placement(job), placement);
    EXPECT_EQ(jobs_.at(job).attempts[0].WorldSize(), gpus);
    ReportAll(job, Phase::kFinished);
  }
}

TEST_F(Placing, TheDefaultShareShrinksRatherThanStrandAGpu) {
  AddNode("a", 4, 16, 64);
  const JobId quarter = Submit({.gpus = 1});
  EXPECT_EQ(std::pair(TaskOf(quarter).allocation.millicpus,
                      TaskOf(quarter).allocation.memory_bytes),
            std::pair(int64_t{4000}, 16 * kGiB));
  Submit({.procs_per_node = 2});
  Submit({.millicpus = 4000});
  for (int gpu = 0; gpu < 3; ++gpu)
    EXPECT_EQ(TaskOf(Submit({.gpus = 1})).allocation.millicpus, 2000);
}

TEST_F(Placing, WhatCouldNeverFitIsRefusedWithWhatTheLargestNodeHas) {
  AddNode("a", 8);
  AddNode("b", 4);
  for (const Demand& demand : {Demand{.gpus = 9},
                               {.gpus = 13, .ddp = true},
                               {.gpus = 10, .nodes = 2},
                               {.nodes = 3},
                               {.millicpus = 17'000},
                               {.memory_bytes = 65 * kGiB}}) {
    EXPECT_THAT(cluster_->jobs().Submit(MakeSubmission(demand)).status(),
                FailsWith(absl::StatusCode::kOutOfRange,
                          "the largest node has 8 GPUs, 16 CPUs and 64 GiB"));
  }
}

TEST_F(Placing, AGangStaysUnderOneSwitchOrElseInOneRack) {
  for (const auto& [name, rack, switch_name] : {std::tuple("a", "r1", "s1"),
                                                {"b", "r2", "s2"},
                                                {"c", "r2", "s3"},
                                                {"d", "r2", "s3"},
                                                {"e", "r1", "s4"}}) {
    AddNode(name, 2);
    Label(name, {{"rack", rack}, {"switch", switch_name}});
  }
  for (const auto& [gpus, placement] :
       {std::pair(4, "c:2 d:2"), {6, "b:2 c:2 d:2"}, {8, "a:2 b:2 c:2 d:2"}}) {
    const JobId job = SubmitSpec(Firm(gpus));
    EXPECT_EQ(Placement(job), placement);
    Finish(job);
  }
}

TEST_F(Placing, NvlinkPairsGoTogetherAndStayWhole) {
  NodeInfo info = MakeNodeInfo("a", 5);
  for (const auto& [from, to] : {std::pair(0, 2), {2, 0}, {1, 3}, {3, 1}})
    info.gpus[from].nvlinks = {to};
  ASSERT_OK(Connect(info));
  const auto indices = [&](int gpus) {
    std::vector<int> given;
    for (const Gpu& gpu : TaskOf(Submit({.gpus = gpus})).allocation.gpus)
      given.push_back(gpu.index);
    return given;
  };
  EXPECT_THAT(indices(1), testing::ElementsAre(4));
  EXPECT_THAT(indices(2), testing::ElementsAre(0, 2));
  EXPECT_THAT(indices(2), testing::ElementsAre(1, 3));
}

TEST_F(Placing, ModelMemoryAndLabelsNarrowTheChoice) {
  for (const auto& [name, model, gib] :
       {std::tuple("a", "NVIDIA A100-SXM4", 40),
        {"b", "NVIDIA A10", 24},
        {"c", "NVIDIA H100", 80}}) {
    NodeInfo info = MakeNodeInfo(name, 1);
    info.gpus[0].model = model;
    info.gpus[0].memory_bytes = gib * kGiB;
    ASSERT_OK(Connect(info));
  }
  Label("a", {{"room", "lab"}});
  EXPECT_EQ(Placement(Submit({.gpus = 1, .gpu_model = "v100, a10"})), "b:1");
  EXPECT_EQ(Placement(Submit({.gpus = 1, .gpu_memory_bytes = 41 * kGiB})),
            "c:1");
  EXPECT_EQ(Why(Submit({.gpus = 1, .gpu_model = "H100"})).summary,
            "waiting for 1 GPU of the model H100: 1 node lacks free GPUs, 2 "
            "have no such GPU");
  EXPECT_EQ(Placement(Submit({.gpus = 1, .node_labels = {{"room", "lab"}}})),
            "a:1");
  EXPECT_THAT(cluster_->jobs()
                  .Submit(MakeSubmission({.gpus = 1, .gpu_model = "T4"}))
                  .status(),
              FailsWith(absl::StatusCode::kOutOfRange,
                        "only NVIDIA A10 (24 GiB), NVIDIA A100-SXM4"));
}

TEST_F(Placing, NamesAndRuntimesNarrowTheChoice) {
  AddNode("a", 2);
  AddNode("b", 2);
  NodeInfo info = MakeNodeInfo("c", 1);
  info.runtimes = {kImageRuntime};
  ASSERT_OK(Connect(info));
  EXPECT_EQ(Placement(Submit({.gpus = 1, .runtimes = {kImageRuntime}})), "c:1");
  EXPECT_EQ(Placement(Submit({.gpus = 1, .only_nodes = {"b"}})), "b:1");
  EXPECT_EQ(Placement(Submit({.gpus = 1, .avoid_nodes = {"b"}})), "a:1");
  EXPECT_THAT(cluster_->jobs()
                  .Submit(MakeSubmission({.runtimes = {kCondaRuntime}}))
                  .status(),
              FailsWith(absl::StatusCode::kOutOfRange, "with conda"));
  EXPECT_THAT(
      cluster_->jobs().Submit(MakeSubmission({.only_nodes = {"d"}})).status(),
      FailsWith(absl::StatusCode::kOutOfRange, "those names allow"));
}

TEST_F(Placing, ExclusiveJobTakesAnEmptyNodeAndKeepsOthersOffIt) {
  AddNode("a", 2);
  AddNode("b", 2);
  ASSERT_EQ(Placement(Submit({.gpus = 1, .only_nodes = {"a"}})), "a:1");
  EXPECT_EQ(Placement(Submit({.gpus = 1, .exclusive = true})), "b:1");
  EXPECT_EQ(Why(Submit({.gpus = 1, .only_nodes = {"b"}})).summary,
            "waiting for 1 GPU, only on b: 1 node lacks free CPUs, 1 is ruled "
            "out by name");
}

TEST_F(Placing, JobWaitsForItsBeginTime) {
  AddNode("a", 1);
  JobSpec spec = MakeSubmission({.gpus = 1}).spec;
  spec.message.mutable_begin_time()->set_seconds(
      absl::ToUnixSeconds(now_.wall + absl::Minutes(10)));
  const JobId later = SubmitSpec(spec);
  Wait(absl::Minutes(9));
  EXPECT_TRUE(cluster_->state().jobs.at(later).attempts.empty());
  Wait(absl::Minutes(1));
  EXPECT_EQ(Placement(later), "a:1");
}

TEST_F(Placing, FractionsFillOneGpuBeforeTheNextAndNeverOverfillIt) {
  AddNode("a", 2);
  const auto gpu_of = [&](int share) {
    return TaskOf(Submit({.gpus = 1, .gpu_share = share}))
        .allocation.gpus.at(0)
        .index;
  };
  const int first = gpu_of(500);
  ASSERT_EQ(gpu_of(300), first);
  const JobId whole = Submit({.gpus = 1});
  const JobId too_much = Submit({.gpus = 1, .gpu_share = 300});
  EXPECT_TRUE(Runs(whole));
  EXPECT_TRUE(Waits(too_much));
  Finish(whole);
  EXPECT_TRUE(Runs(too_much));
}

TEST_F(Placing, AJobWithoutGpusLeavesTheCpusThatGpusNeed) {
  AddNode("cpus-to-spare", 2, 64);
  AddNode("tight", 2, 16);
  Finish(Submit({.gpus = 1, .millicpus = 8000}));
  EXPECT_EQ(Placement(Submit({.millicpus = 12'000})), "cpus-to-spare:0");
}

class RandomHistory : public Scenario, public testing::WithParamInterface<int> {
 protected:
  int Below(int bound) { return static_cast<int>(random_() % bound); }

  void SubmitAnything() {
    Demand demand = {.gpus = Below(7),
                     .nodes = Below(3),
                     .ddp = Below(2) == 0,
                     .millicpus = int64_t{3000} * Below(3),
                     .memory_bytes = 20 * kGiB * Below(3)};
    if (demand.gpus > 0) demand.nodes = std::min(demand.nodes, demand.gpus);
    cluster_->jobs().Submit(MakeSubmission(demand, Below(3))).IgnoreError();
    Settle();
  }

  // Returns whether any job was running.
  bool FinishOne() {
    std::vector<JobId> running;
    for (const auto& [id, job] : jobs_) {
      if (job.LiveAttempt() != nullptr) running.push_back(id);
    }
    if (!running.empty())
      ReportAll(running[Below(static_cast<int>(running.size()))],
                Phase::kFinished);
    return !running.empty();
  }

  void CheckNothingIsGivenTwice() const {
    std::set<std::string> gpus;
    std::map<std::string, Resources> used;
    for (const auto& [id, job] : jobs_) {
      if (job.LiveAttempt() == nullptr) continue;
      const size_t before = gpus.size();
      for (const Task& task : job.LiveAttempt()->tasks) {
        for (const Gpu& gpu : task.allocation.gpus) gpus.insert(gpu.uuid);
        ASSERT_LE(
            used[task.allocation.node].millicpus += task.allocation.millicpus,
            nodes_.at(task.allocation.node).info.millicpus);
        ASSERT_LE(used[task.allocation.node].memory_bytes +=
                  task.allocation.memory_bytes,
                  nodes_.at(task.allocation.node).info.memory_bytes);
      }
      ASSERT_EQ(gpus.size() - before, job.spec->demand.gpus);
    }
  }

  std::mt19937 random_{static_cast<unsigned>(GetParam())};
};

TEST_P(RandomHistory, NothingIsGivenTwiceAndEveryAdmittedJobEnds) {
  for (const char* name : {"a", "b", "c", "d"})
    AddNode(name, Below(5), 1 + Below(12), 16 << Below(3));
  for (int step = 0; step < 300; ++step) {
    if (Below(5) < 3) {
      SubmitAnything();
    } else if (Below(10) > 0) {
      FinishOne();
    } else {
      Cancel(JobId{Below(step + 1)});
    }
    ASSERT_NO_FATAL_FAILURE(CheckNothingIsGivenTwice());
  }
  while (FinishOne()) ASSERT_NO_FATAL_FAILURE(CheckNothingIsGivenTwice());
  EXPECT_FALSE(jobs_.empty());
  EXPECT_TRUE(cluster_->state().jobs.empty());
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomHistory, testing::Range(0, 30));

TEST_F(Placing, AJobGoesWhereItsLargestInputIsButDoesNotWaitForThat) {
  AddNode("a", 1);
  AddNode("b", 1);
  cluster_->nodes().Report(stream_ids_.at("a"),
                           Health{.revision = 1, .cached_inputs = {"small"}});
  cluster_->nodes().Report(stream_ids_.at("b"),
                           Health{.revision = 1, .cached_inputs = {"large"}});
  JobSpec spec = Firm(1);
  spec.message = SpecOf(R"pb(inputs {
                               key: "labels"
                               value { digest: "small" size_bytes: 1 }
                             }
                             inputs {
                               key: "photos"
                               value { digest: "large" size_bytes: 100 }
                             })pb")
                     .message;
  EXPECT_EQ(Placement(SubmitSpec(spec)), "b:1");
  EXPECT_EQ(Placement(SubmitSpec(spec)), "a:1");
}

}  // namespace
}  // namespace muster::scheduler
