#include <random>

#include "absl/strings/str_join.h"
#include "tests/scheduler/scenario.h"

namespace muster::scheduler {
namespace {

using Kind = WaitReason::Kind;
using testing::HasSubstr;

class ScalingTest : public Scenario {
 protected:
  void SetPool(PoolSettings pool) {
    if (pool.name.empty()) pool.name = "p";
    cluster_->pools().Set(std::move(pool));
    Settle();
  }

  std::vector<PoolMachine> MachinesIn(PoolMachine::Phase phase) const {
    std::vector<PoolMachine> found;
    for (const auto& [name, machine] : machines_) {
      if (machine.phase == phase) found.push_back(machine);
    }
    return found;
  }
  std::string Named(PoolMachine::Phase phase) const {
    return absl::StrJoin(MachinesIn(phase), " ",
                         [](std::string* out, const PoolMachine& machine) {
                           *out += machine.node;
                         });
  }
  std::string Ordered() const { return Named(PoolMachine::Phase::kOrdered); }
  std::string Deleting() const { return Named(PoolMachine::Phase::kDeleting); }

  void Boot() {
    for (const PoolMachine& machine : MachinesIn(PoolMachine::Phase::kOrdered))
      AddNode(machine.node, machine.gpus);
  }
  void Refuse(const std::string& node, const std::string& words = "quota") {
    cluster_->pools().ReportCreation(machines_.at(node),
                                     absl::UnavailableError(words));
    Settle();
  }
  void Delete() {
    for (const PoolMachine& machine : MachinesIn(PoolMachine::Phase::kDeleting))
      cluster_->pools().ReportDeletion(machine, absl::OkStatus());
    Settle();
  }
  void List(const std::set<std::string>& machines) {
    const Pool& pool = cluster_->state().pools.at("p");
    cluster_->pools().ReportMachines(
        {static_cast<const PoolRecord&>(pool), {}, pool.machines}, machines);
    Settle();
  }
};

TEST_F(ScalingTest, AGangsNodesStartTogetherAndGoWhenIdle) {
  SetPool({.max_nodes = 8, .gpus = 8});
  EXPECT_EQ(Ordered(), "");
  const JobId gang = SubmitSpec(Firm(24));
  EXPECT_EQ(Ordered(), "p-1 p-2 p-3");
  EXPECT_EQ(Why(gang).kind, Kind::kNodesStarting);

  AddNode("p-1", 8);
  Wait(absl::Minutes(10));
  EXPECT_EQ(Deleting(), "") << "the first must wait for the others";
  Boot();
  ASSERT_TRUE(Runs(gang));
  Finish(gang);
  Wait(absl::Seconds(119));
  EXPECT_EQ(Deleting(), "");
  Wait(absl::Seconds(2));
  EXPECT_EQ(Deleting(), "p-1 p-2 p-3");
  EXPECT_FALSE(NodeNamed("p-1").TakesWork());
  Delete();
  EXPECT_TRUE(cluster_->state().nodes.empty());
}

TEST_F(ScalingTest, SmallJobsShareANodeThatIsStillStarting) {
  SetPool({.max_nodes = 8, .gpus = 8});
  for (int count = 0; count < 8; ++count) SubmitSpec(Firm(1));
  EXPECT_EQ(Ordered(), "p-1");
  SubmitSpec(Firm(1));
  EXPECT_EQ(Ordered(), "p-1 p-2");
}

TEST_F(ScalingTest, ALaterJobDoesNotTakeAGangsFirstNode) {
  SetPool({.max_nodes = 2, .gpus = 8});
  const JobId gang = SubmitSpec(Firm(16));
  const JobId small = SubmitSpec(Firm(1));
  Boot();
  EXPECT_TRUE(Runs(gang));
  EXPECT_TRUE(Waits(small));
}

TEST_F(ScalingTest, OnlyWhatTheOwnNodesLackIsStarted) {
  AddNode("own", 8);
  SetPool({.max_nodes = 8, .gpus = 8});
  EXPECT_TRUE(Runs(SubmitSpec(Firm(4))));
  SubmitSpec(Firm(20));
  EXPECT_EQ(Ordered(), "p-1 p-2");
}

TEST_F(ScalingTest, NoNodeStartsForAJobThatSomethingElseHoldsBack) {
  SetPool({.max_nodes = 8, .gpus = 1});
  JobSpec held = Firm(1);
  held.message.set_hold(true);
  JobSpec dependent = Firm(1);
  dependent =
      After(SubmitSpec(held), v1::Dependency::CONDITION_SUCCESS, dependent);
  SubmitSpec(dependent);
  EXPECT_EQ(Ordered(), "");

  JobSpec array = Firm(1);
  array.array = ArrayShape::Parse("0-99%2").value();
  SubmitSpec(array);
  EXPECT_EQ(Ordered(), "p-1 p-2");

  SetQueue({.name = "small", .max_gpus = 1});
  for (int count = 0; count < 3; ++count) SubmitSpec(Firm(1, "small"));
  EXPECT_EQ(Ordered(), "p-1 p-2 p-3");
}

TEST_F(ScalingTest, AGangThatCannotBeWholeYetStartsNothingAndKeepsItsTurn) {
  SetPool({.max_nodes = 2, .gpus = 8});
  const JobId first = SubmitSpec(Firm(1));
  Boot();
  const JobId gang = SubmitSpec(Firm(16));
  const JobId later = SubmitSpec(Firm(1));
  EXPECT_EQ(Ordered(), "");
  EXPECT_TRUE(Waits(later));
  Finish(first);
  Boot();
  EXPECT_TRUE(Runs(gang));
}

TEST_F(ScalingTest, AJobThatMayPreemptGetsItsMissingNodesFirst) {
  SetPool({.max_nodes = 2, .gpus = 8});
  const JobId victim = SubmitSpec(Preemptible(1));
  Boot();
  SubmitSpec(WithPriority(5, Firm(16)));
  EXPECT_EQ(Ordered(), "p-2");
  EXPECT_TRUE(Runs(victim));
  Boot();
  EXPECT_EQ(Stopping(), std::vector{victim});
}

TEST_F(ScalingTest, ThePoolWhereTheJobCostsLeastGrows) {
  SetPool({.name = "big", .max_nodes = 2, .price = 6, .gpus = 8});
  SetPool({.name = "small", .max_nodes = 8, .price = 1, .gpus = 1});
  SubmitSpec(Firm(1));
  EXPECT_EQ(Ordered(), "small-1");
  SubmitSpec(Firm(9));
  EXPECT_EQ(Ordered(), "big-1 big-2 small-1");
}

TEST_F(ScalingTest, AJobThatNoPoolCouldHoldIsRefused) {
  SetPool({.max_nodes = 2, .gpus = 8});
  EXPECT_THAT(cluster_->jobs().Submit({.spec = Firm(17)}).status(),
              FailsWith(absl::StatusCode::kOutOfRange, "at most 2 nodes"));
}

TEST_F(ScalingTest, AGuaranteeElsewhereDoesNotKeepAnEmptyPoolEmpty) {
  SetPool({.max_nodes = 2, .gpus = 8});
  SetQueue({.name = "vision", .gpus = 8});
  SubmitSpec(Firm(8));
  SubmitSpec(Firm(8));
  EXPECT_EQ(Ordered(), "p-1");
}

TEST_F(ScalingTest, MachinesThatTurnOutTooSmallAreNotStartedAgain) {
  SetPool({.max_nodes = 8, .gpus = 1});
  const JobId job = Submit({.gpus = 1, .memory_bytes = 100 * kGiB});
  Boot();
  Wait(absl::Minutes(3));
  Delete();
  Restart();
  EXPECT_TRUE(machines_.empty());
  EXPECT_THAT(Forecast(job).details.at(0), HasSubstr("64 GiB"));
}

TEST_F(ScalingTest, AMachineThatNeverJoinsIsDeletedAndTriedAgainLaterEachTime) {
  SetPool({.max_nodes = 1, .gpus = 1});
  const JobId job = SubmitSpec(Firm(1));
  for (const int seconds : {2, 4, 8}) {
    ASSERT_EQ(Ordered(), "p-1");
    Wait(absl::Minutes(15));
    EXPECT_EQ(Deleting(), "p-1");
    EXPECT_THAT(Why(job).summary, HasSubstr("did not join within 15m"));
    Delete();
    Wait(absl::Seconds(seconds - 0.5));
    EXPECT_EQ(Ordered(), "");
    Wait(absl::Seconds(1));
  }
  Boot();
  EXPECT_TRUE(Runs(job));
  EXPECT_EQ(pools_.at("p").error, "");
}

TEST_F(ScalingTest, AProvidersErrorIsTheReasonAndADeadMachineIsTriedLast) {
  SetPool({.max_nodes = 2, .gpus = 1});
  const JobId job = SubmitSpec(Firm(1));
  Refuse("p-1", "no power at outlet 1");
  EXPECT_EQ(Why(job).kind, Kind::kProviderFailed);
  EXPECT_THAT(Why(job).summary, HasSubstr("no power at outlet 1"));
  Delete();
  Wait(absl::Seconds(3));
  EXPECT_EQ(Ordered(), "p-2");
}

TEST_F(ScalingTest, ThePartOfAGangThatAQuotaAllowsIsNotKeptForEver) {
  SetPool({.max_nodes = 2, .gpus = 1});
  SubmitSpec(Firm(2));
  AddNode("p-1", 1);
  Wait(absl::Minutes(3));
  Refuse("p-2");
  EXPECT_EQ(Deleting(), "p-1 p-2");
}

TEST_F(ScalingTest, AMachineThatLacksItsGpusCountsAsAFailure) {
  SetPool({.max_nodes = 1, .gpus = 8});
  const JobId job = SubmitSpec(Firm(1));
  AddNode("p-1", 0);
  EXPECT_EQ(Deleting(), "p-1");
  EXPECT_THAT(Why(job).summary, HasSubstr("it has 0 GPUs, not 8"));
}

TEST_F(ScalingTest, AMachineCountsAsStartingUntilItCanRunJobs) {
  SetPool({.max_nodes = 4, .idle = absl::ZeroDuration(), .gpus = 1});
  JobSpec spec = Firm(2);
  spec.demand.account = "ada";
  const JobId gang = SubmitSpec(spec);
  const auto arrive = [&](const std::string& name, const std::string& unfit) {
    NodeInfo info = MakeNodeInfo(name, 1);
    info.runs_as_owner = true;
    CHECK_OK(Connect(info));
    cluster_->nodes().Report(stream_ids_.at(name), {.revision = 1,
                                                    .unfit = unfit,
                                                    .accounts = {"ada"},
                                                    .knows_accounts = true});
    Settle();
  };
  arrive("p-1", "");
  arrive("p-2", "its disk is full");
  EXPECT_EQ(Ordered(), "p-2");
  EXPECT_EQ(Deleting(), "");
  Wait(absl::Minutes(15));
  EXPECT_THAT(Why(gang).summary, HasSubstr("p-2 joined, but its disk is full"));
}

TEST_F(ScalingTest, NoNodeStartsForAJobBehindOneThatWaitsForTheCeiling) {
  SetPool({.max_nodes = 8, .gpus = 4});
  SetQueue({.name = "small", .max_gpus = 8});
  SubmitSpec(Firm(4, "small"));
  Boot();
  SubmitSpec(Firm(8, "small"));
  EXPECT_TRUE(Waits(SubmitSpec(Firm(1, "small"))));
  EXPECT_EQ(Ordered(), "");
}

TEST_F(ScalingTest, ALateListingOfARemovedPoolLeavesItsSuccessorAlone) {
  SetPool({.max_nodes = 1});
  ASSERT_OK(cluster_->pools().Remove("p", /*force=*/false));
  const Pool asked = {
      static_cast<const PoolRecord&>(cluster_->state().pools.at("p"))};
  ASSERT_OK(cluster_->pools().Remove("p", /*force=*/true));
  SetPool({.max_nodes = 1});
  cluster_->pools().ReportMachines(asked, std::set<std::string>());
  Submit({});
  EXPECT_EQ(Ordered(), "p-1");
}

TEST_F(ScalingTest, AFailingListingStaysKnownWhileDeletionsSucceed) {
  SetPool({.max_nodes = 1});
  List({"p-1"});
  const Pool& pool = cluster_->state().pools.at("p");
  cluster_->pools().ReportMachines({static_cast<const PoolRecord&>(pool)},
                                   absl::UnavailableError("login expired"));
  Delete();
  EXPECT_THAT(pool.upkeep_error, HasSubstr("login expired"));
  List({});
  EXPECT_EQ(pool.upkeep_error, "");
}

TEST_F(ScalingTest, TheMinimumStaysAndALostNodeOfItIsReplaced) {
  SetPool({.min_nodes = 2, .max_nodes = 4, .gpus = 1});
  Boot();
  Wait(absl::Hours(1));
  EXPECT_EQ(Deleting(), "");
  Disconnect("p-1");
  Wait(absl::Minutes(2));
  EXPECT_EQ(Deleting(), "p-1");
  EXPECT_EQ(Ordered(), "p-3");
}

TEST_F(ScalingTest, ARemovedPoolDrainsAndStaysUntilNoMachineIsListed) {
  SetPool({.max_nodes = 1, .gpus = 2});
  const JobId job = SubmitSpec(Firm(1));
  Boot();
  ASSERT_OK(cluster_->pools().Remove("p", /*force=*/false));
  Settle();
  EXPECT_TRUE(Waits(SubmitSpec(Firm(1))));
  EXPECT_FALSE(cluster_->nodes().Resume("p-1").ok());
  EXPECT_TRUE(Runs(job));
  Finish(job);
  Delete();

  List({"p-7", "another-1", "p-x"});
  EXPECT_EQ(Deleting(), "p-7");
  Delete();
  List({});
  EXPECT_TRUE(pools_.empty());
}

TEST_F(ScalingTest, ANameOfAPoolIsOnlyForTheMachineThatItAskedFor) {
  AddNode("p-1", 0);
  SetPool({.max_nodes = 2, .gpus = 1});
  EXPECT_THAT(Connect(MakeNodeInfo("p-2", 1)),
              FailsWith(absl::StatusCode::kAlreadyExists, "pool"));
  SubmitSpec(Firm(1));
  List({"p-1"});
  EXPECT_EQ(Ordered(), "p-2");
  EXPECT_EQ(Deleting(), "");
}

// Plays users and a cloud that fails, with crashes of the scheduler between.
class RandomScalingTest : public ScalingTest,
                          public testing::WithParamInterface<int> {
 protected:
  int Below(int bound) { return static_cast<int>(random_() % bound); }

  void TendCloud(bool is_faulty) {
    for (const auto& [name, machine] : std::map(machines_)) {
      if (is_faulty && Below(2) == 0) continue;
      const bool fails = is_faulty && Below(5) == 0;
      if (machine.phase == PoolMachine::Phase::kOrdered) {
        // One that is said to have failed may exist all the same.
        if (!fails || Below(2) == 0) cloud_.insert(name);
        cluster_->pools().ReportCreation(
            machine, fails ? absl::UnavailableError("no") : absl::OkStatus());
      } else if (machine.phase == PoolMachine::Phase::kDeleting && !fails) {
        cloud_.erase(name);
        cluster_->pools().ReportDeletion(machine, absl::OkStatus());
      } else if (const auto node = cluster_->state().nodes.find(name);
                 !fails && machine.phase != PoolMachine::Phase::kDeleting &&
                 (node == cluster_->state().nodes.end() ||
                  !node->second.IsOnline())) {
        Connect(MakeNodeInfo(name, machine.gpus)).IgnoreError();
      }
      Settle();
    }
  }

  void EndSomeJobs(int one_in) {
    for (const auto& [id, job] : std::map(jobs_)) {
      const Attempt* attempt = job.LiveAttempt();
      if (attempt == nullptr || Below(one_in) > 0) continue;
      // The next attempt may begin before its last rank has had its turn.
      for (int rank = 0; rank < std::ssize(attempt->tasks) &&
                         LastAttempt(id).number == attempt->number;
           ++rank)
        Report(id, rank, Phase::kFinished);
    }
  }

  void CheckInvariants() const {
    for (const std::string& machine : cloud_)
      ASSERT_TRUE(machines_.contains(machine)) << machine << " has leaked";
    ASSERT_LE(machines_.size(), 7);
    for (const PoolMachine& machine :
         MachinesIn(PoolMachine::Phase::kDeleting)) {
      const auto node = cluster_->state().nodes.find(machine.node);
      ASSERT_TRUE(node == cluster_->state().nodes.end() ||
                  (node->second.tasks.empty() && !node->second.TakesWork()));
    }
    ASSERT_EQ(cluster_->state().possible_milligpus, 32 * kWholeGpu);
  }

  std::mt19937 random_{static_cast<unsigned>(GetParam())};
  std::set<std::string> cloud_;
};

TEST_P(RandomScalingTest, NoMachineLeaksEveryJobRunsAndThePoolsEndEmpty) {
  SetPool({.max_nodes = 3, .price = 8, .gpus = 8});
  SetPool({.name = "q", .max_nodes = 4, .price = 1, .gpus = 2});
  for (int step = 0; step < 150; ++step) {
    const size_t machines = machines_.size();
    const bool had_waiters = !cluster_->state().waiting.empty();
    Wait(absl::Seconds(Below(100)));
    if (machines_.size() > machines) {
      ASSERT_TRUE(had_waiters || !cluster_->state().waiting.empty());
    }
    if (Below(3) == 0) {
      const int gpus = Below(4) == 0 ? 1 + Below(32) : 1 + Below(3);
      const int priority = Below(2);
      SubmitSpec(WithPriority(priority,
                              Below(2) == 0 ? Firm(gpus) : Preemptible(gpus)));
    }
    if (Below(20) == 0) Restart();
    TendCloud(/*is_faulty=*/true);
    EndSomeJobs(4);
    ASSERT_NO_FATAL_FAILURE(CheckInvariants());
  }
  for (int step = 0;
       step < 2000 && !(cluster_->state().jobs.empty() && machines_.empty());
       ++step) {
    Wait(absl::Seconds(20));
    TendCloud(/*is_faulty=*/false);
    EndSomeJobs(1);
    ASSERT_NO_FATAL_FAILURE(CheckInvariants());
  }
  EXPECT_TRUE(cluster_->state().jobs.empty());
  EXPECT_THAT(cloud_, testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomScalingTest, testing::Range(0, 20));

}  // namespace
}  // namespace muster::scheduler
