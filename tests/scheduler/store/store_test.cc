#include "scheduler/agents/running_jobs.h"
#include "scheduler/store/records.h"
#include "scheduler/store/sqlite_connection.h"
#include "tests/scheduler/scenario.h"
#include "tests/scheduler/store/test_database.h"

namespace muster::scheduler {
namespace {

using testing::ElementsAre;

absl::StatusOr<SavedState> LoadFile(const Path& file) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, OpenSqlite(file));
  ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, OpenStore(*database));
  return store->Load();
}

class StoreTest : public OnEitherDatabase {
 protected:
  std::vector<int64_t> List(const JobQuery& query) {
    std::vector<int64_t> ids;
    const std::vector<Job> jobs = store_->ListJobs(query).value();
    ids.reserve(jobs.size());
    for (const Job& job : jobs) ids.push_back(Number(job.id));
    return ids;
  }
};

TEST_P(StoreTest, ARunningJobComesBackWhole) {
  const NodeInfo info = MakeNodeInfo("a", 2);
  const NodeConditions conditions = {true,
                                     "drained",
                                     "set aside",
                                     true,
                                     {{"a/0", "withheld"}},
                                     {{"a/1", "broken"}}};
  const Failure failure = {FailureKind::kSignalled, 0, 139, "words",
                           absl::FromUnixNanos(123)};
  Job job = QueuedJob(7);
  job.spec = std::make_shared<const JobSpec>(SpecOf("gpus: 2 cpus: 4"));
  job.attempts = {
      {.tasks = {{{"a", info.gpus, 4000, kGiB, 3},
                  0,
                  {Phase::kFailing, failure, "outputs", {"a note"}}}},
       .goal = Goal::kStop,
       .master_address = "a.lan",
       .master_port = 20001,
       .start_time = absl::FromUnixSeconds(2)}};
  ASSERT_OK(
      Commit({.jobs = {job, CancelledJob(8)}, .nodes = {{info, conditions}}}));
  const std::string cluster_id = store_->cluster_id();
  Reopen();

  const SavedState saved = store_->Load().value();
  EXPECT_EQ(store_->cluster_id(), cluster_id);
  EXPECT_EQ(saved.last_job_id, JobId{8});
  EXPECT_EQ(saved.nodes.at(0).info, info);
  EXPECT_EQ(saved.nodes.at(0).conditions, conditions);
  ASSERT_EQ(saved.live_jobs.size(), 1);
  const Job& loaded = saved.live_jobs[0];
  const Attempt& attempt = loaded.attempts.at(0);
  EXPECT_EQ(std::tie(attempt.goal, attempt.master_address, attempt.master_port,
                     attempt.start_time),
            std::tuple(Goal::kStop, "a.lan", 20001, absl::FromUnixSeconds(2)));
  const Task& task = attempt.tasks.at(0);
  EXPECT_EQ(std::tie(task.allocation.node, task.allocation.millicpus,
                     task.allocation.memory_bytes, task.status.phase),
            std::tuple("a", 4000, kGiB, Phase::kFailing));
  EXPECT_THAT(task.status.notes, ElementsAre("a note"));
  EXPECT_EQ(loaded.spec->demand, (Demand{.gpus = 2, .millicpus = 4000}));
  EXPECT_EQ(loaded.attempts.at(0).tasks.at(0).allocation.gpus, info.gpus);
  EXPECT_EQ(FirstFailedTask(loaded.attempts.at(0))->status.failure->rank, 0);
}

TEST_P(StoreTest, ARunningJobIsReadOnceBetweenItsCommits) {
  RunningJobs running(*store_);
  Job job = QueuedJob(1);
  job.attempts = {{.tasks = {{{"a"}}}, .master_port = 1}};
  ASSERT_OK(Commit({.jobs = {job, CancelledJob(2)}}));
  const std::shared_ptr<const Job> first = running.Find(job.id).value();
  EXPECT_EQ(running.Find(job.id).value(), first);
  EXPECT_NE(running.Find(JobId{2}).value(), running.Find(JobId{2}).value());
  EXPECT_EQ(running.Find(JobId{3}).value(), nullptr);

  job.attempts[0].master_port = 2;
  ASSERT_OK(Commit({.jobs = {job}}));
  running.Update({&job, 1});
  EXPECT_EQ(running.Find(job.id).value()->attempts[0].master_port, 2);
}

TEST_P(StoreTest, ASweepKeepsItsRungsAndEachTrialItsParameters) {
  Job sweep = QueuedJob(1);
  sweep.spec = std::make_shared<const JobSpec>(SpecOf(R"pb(
    array: "0-9"
    sweep {
      search: SEARCH_RANDOM
      parameters {
        name: "lr"
        range { min: 1 max: 9 log: true }
      }
      seed: 7
      early_stopping { min_steps: 2 factor: 4 max_steps: 9 }
    })pb"));
  sweep.array = {.unmade = {{JobId{3}, JobId{11}}},
                 .rungs = {{{JobId{2}, 0.5}}}};
  ASSERT_OK(Commit({.jobs = {sweep, sweep.ElementWithId(JobId{2})}}));
  Reopen();

  const Job loaded = store_->FindJob(JobId{1}).value().value();
  EXPECT_EQ(loaded.array->rungs, sweep.array->rungs);
  EXPECT_THAT(RungSteps(loaded.spec->sweep()), ElementsAre(2, 8));
  for (const int index : {0, 9}) {
    const Job trial = store_->FindJob(JobId{2 + index}).value().value();
    EXPECT_TRUE(trial.element->is_trial);
    EXPECT_EQ(trial.spec->message.params().at("lr"),
              ParamsOfTrial(sweep.spec->sweep(), index).at("lr"));
  }
}

TEST_P(StoreTest, AnArrayAnswersForItsElementsAndKeepsTheirIds) {
  Job array = QueuedJob(2);
  array.spec =
      std::make_shared<const JobSpec>(SpecOf("name: 'sweep' array: '100-199'"));
  array.array = {.unmade = {{JobId{4}, JobId{102}}}};
  Job made = array.ElementWithId(JobId{3});
  made.hold = "held";
  ASSERT_OK(Commit({.jobs = {QueuedJob(1), array, made}}));
  Reopen();

  EXPECT_EQ(store_->Load()->last_job_id, JobId{102});
  const auto find = [&](int64_t id) {
    return store_->FindJob(JobId{id}).value();
  };
  EXPECT_EQ(find(3)->hold, "held");
  EXPECT_EQ(find(3)->spec->message.name(), "sweep");
  EXPECT_EQ(find(102)->element->index, 199);
  EXPECT_EQ(find(102)->hold, std::nullopt);
  EXPECT_FALSE(find(103));
}

TEST_P(StoreTest, ListsAreFilteredAndPagedNewestFirst) {
  ASSERT_OK(Commit({.jobs = {QueuedJob(1, "birds"), CancelledJob(2),
                             QueuedJob(3), CancelledJob(4, "birds")}}));
  EXPECT_THAT(List({}), ElementsAre(4, 3, 2, 1));
  EXPECT_THAT(List({.states = {JobState::kQueued}}), ElementsAre(3, 1));
  EXPECT_THAT(List({.experiment = "birds"}), ElementsAre(4, 1));
  EXPECT_THAT(List({.states = {JobState::kQueued, JobState::kCancelled},
                    .before = JobId{4},
                    .limit = 2}),
              ElementsAre(3, 2));
}

TEST_P(StoreTest, ACommitThatFailsStoresNothing) {
  Changes changes = {.jobs = {QueuedJob(1), QueuedJob(2)}};
  for (Job& job : changes.jobs) job.request_id = "the same";
  EXPECT_FALSE(Commit(changes).ok());
  ASSERT_OK(Commit({.jobs = {QueuedJob(3)}}));
  EXPECT_THAT(List({}), ElementsAre(3));
}

TEST_P(StoreTest, ASearchTakesItsWordsAsText) {
  const std::string nul("a\0\1b", 4);
  Changes changes = {.jobs = {QueuedJob(1, "100%"), QueuedJob(2, "a_B!"),
                              QueuedJob(3, "axb"), QueuedJob(14, "Ünï")}};
  changes.jobs[2].request_id = nul;
  ASSERT_OK(Commit(changes));
  EXPECT_THAT(List({.search = "%"}), ElementsAre(1));
  EXPECT_THAT(List({.search = "A_b!"}), ElementsAre(2));
  EXPECT_THAT(List({.search = "14"}), ElementsAre(14));
  EXPECT_THAT(List({.search = "Ün"}), ElementsAre(14));
  EXPECT_THAT(List({.owner = "someone", .search = "'; --"}), ElementsAre());
  EXPECT_EQ(store_->FindRequest("someone", nul).value(), JobId{3});
  EXPECT_EQ(store_->FindRequest("someone", "a").value(), std::nullopt);
  EXPECT_EQ(store_->FindJob(JobId{3}).value()->request_id, nul);
}

TEST_P(StoreTest, ALargeCommitIsWholeOrNothing) {
  Changes changes;
  for (int id = 1; id <= 2500; ++id) changes.jobs.push_back(QueuedJob(id));
  changes.jobs.front().request_id = changes.jobs.back().request_id = "twice";
  EXPECT_FALSE(Commit(changes).ok());
  EXPECT_THAT(List({}), ElementsAre());
  changes.jobs.back().request_id.clear();
  ASSERT_OK(Commit(changes));
  EXPECT_EQ(store_->Load()->live_jobs.size(), 2500);
}

TEST_P(StoreTest, PoolsComeBackWithTheMachinesThatAreStillPaidFor) {
  PoolRecord pool = {{.name = "p", .settings = {{"size", "big"}}, .price = 2}};
  pool.seen = MakeNodeInfo("", 2);
  const PoolMachine live = {.node = "p-1",
                            .start_time = absl::FromUnixSeconds(9)};
  PoolMachine ended = {.node = "p-1", .start_time = absl::FromUnixSeconds(1)};
  ASSERT_OK(Commit({.pools = {pool, {{.name = "q"}}}, .machines = {ended}}));
  ended.end_time = absl::FromUnixSeconds(5);
  ASSERT_OK(Commit({.removed_pools = {"q"}, .machines = {ended, live}}));
  Reopen();

  const SavedState saved = store_->Load().value();
  ASSERT_EQ(saved.pools.size(), 1);
  EXPECT_EQ(saved.pools[0].seen, pool.seen);
  EXPECT_EQ(saved.pools[0].settings, pool.settings);
  ASSERT_EQ(saved.machines.size(), 1);
  EXPECT_EQ(saved.machines[0].start_time, live.start_time);
  for (const auto& [since, expected] : {std::pair(5, 2), {6, 1}}) {
    int count = 0;
    ASSERT_OK(catalog_->ForEachPoolMachine(
        absl::FromUnixSeconds(since), [&](const PoolMachine&) { ++count; }));
    EXPECT_EQ(count, expected);
  }
}

TEST_P(StoreTest, ABackupHoldsItsLiveJobsAndSkipsTheIdsGivenOutSince) {
  ASSERT_OK(Commit({.jobs = {QueuedJob(1), CancelledJob(2)}}));
  ASSERT_OK(store_->WriteBackup(folder_ / "backup.db"));
  ASSERT_OK(Commit({.jobs = {QueuedJob(3)}}));
  const SavedState restored = LoadFile(folder_ / "backup.db").value();
  EXPECT_GT(restored.last_job_id, JobId{1'000'000});
  ASSERT_EQ(restored.live_jobs.size(), 1);
  EXPECT_TRUE(restored.live_jobs[0].hold);
  EXPECT_EQ(LoadFile(folder_ / "backup.db")->last_job_id, restored.last_job_id);
  EXPECT_FALSE(store_->Load()->live_jobs.at(0).hold);
}

INSTANTIATE_TEST_SUITE_P(, StoreTest, BothDatabases(), NameOfDatabase);

class SqliteFileTest : public StoreTest {
 protected:
  void Close() {
    store_.reset();
    catalog_.reset();
  }
};

TEST_P(SqliteFileTest, ANewerFormatIsRefusedAndLeftAlone) {
  Close();
  ASSERT_OK(ConnectToSqlite(folder_ / "muster.db")
                .value()
                ->RunScript("PRAGMA user_version = 99"));
  const std::string before = ReadFile(folder_ / "muster.db", kMiB).value();
  EXPECT_THAT(OpenSqlite(folder_ / "muster.db").status(),
              FailsWith(absl::StatusCode::kFailedPrecondition, "format 99"));
  EXPECT_EQ(ReadFile(folder_ / "muster.db", kMiB).value(), before);
}

TEST_P(SqliteFileTest, WhereverAByteIsFlippedNoJobComesBackChanged) {
  ASSERT_OK(Commit({.jobs = {QueuedJob(1, "birds"), QueuedJob(2, "fish")}}));
  Close();
  const std::string whole = ReadFile(folder_ / "muster.db", kMiB).value();
  const std::string spec = EncodeSpec(*QueuedJob(1, "birds").spec);
  const size_t start = whole.find(spec);
  ASSERT_NE(start, std::string::npos);
  for (size_t at = start; at < start + spec.size(); ++at) {
    std::string damaged = whole;
    damaged[at] ^= 1;
    WriteFile(folder_ / "copy.db", damaged);
    EXPECT_THAT(LoadFile(folder_ / "copy.db").status().message(),
                testing::HasSubstr("damaged"));
  }
}

TEST_P(SqliteFileTest, ACutDatabaseIsRefusedAndLeftAlone) {
  ASSERT_OK(Commit({.jobs = {QueuedJob(1)}}));
  Close();
  const std::string cut =
      ReadFile(folder_ / "muster.db", kMiB).value().substr(0, 3 * 4096);
  WriteFile(folder_ / "muster.db", cut);
  EXPECT_THAT(OpenSqlite(folder_ / "muster.db").status(),
              FailsWith(absl::StatusCode::kDataLoss, "muster restore"));
  EXPECT_EQ(ReadFile(folder_ / "muster.db", kMiB).value(), cut);
}

INSTANTIATE_TEST_SUITE_P(, SqliteFileTest, testing::Values("Sqlite"),
                         NameOfDatabase);

}  // namespace
}  // namespace muster::scheduler
