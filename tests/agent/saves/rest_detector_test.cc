#include "agent/saves/rest_detector.h"

#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "agent/saves/restore.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace muster::agent {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Key;

constexpr absl::Duration kLook = absl::Milliseconds(20);

// A made-up folder, and a saver that looks at it in made-up time.
class Resting : public testing::Test {
 protected:
  struct File {
    LocalFile stat;
    Probe probe;
    int version = 0;
  };

  void Write(const std::string& path, int version, Probe probe = {},
             int64_t size = 8192) {
    now_ += absl::Milliseconds(1);
    const int64_t time = absl::ToUnixNanos(now_);
    files_[path] = {{.path = path,
                     .mode = S_IFREG,
                     .size_bytes = size,
                     .modified_ns = time,
                     .changed_ns = time},
                    std::move(probe),
                    version};
  }

  void Look(Ending ending = Ending::kNotYet) {
    std::vector<LocalFile> changes;
    for (const auto& [path, file] : files_) {
      if (times_[path] != file.stat.modified_ns) changes.push_back(file.stat);
    }
    for (const RestDetector::Admitted& each :
         detector_.Decide(changes, {.now = now_, .ending = ending}).admitted) {
      detector_.NoteSaved(*each.file);
      saved_[each.file->path] = files_.at(each.file->path).version;
      times_[each.file->path] = each.file->modified_ns;
    }
    ASSERT_TRUE(!is_whole_ || is_whole_()) << testing::PrintToString(saved_);
  }

  void Pass(absl::Duration time) {
    const absl::Time end = now_ + time;
    for (; next_look_ <= end; next_look_ += kLook) {
      now_ = std::max(now_, next_look_);
      Look();
    }
    now_ = end;
  }

  absl::Time now_ = absl::FromUnixSeconds(1'000'000);
  absl::Time next_look_ = now_;
  std::map<std::string, File> files_;
  std::map<std::string, int> saved_;
  std::map<std::string, int64_t> times_;
  std::function<bool()> is_whole_;
  RestDetector detector_{
      {}, [this](const LocalFile& file) { return files_.at(file.path).probe; }};
};

TEST_F(Resting, AFileIsSavedASecondAfterItsFolderFallsQuiet) {
  Write("work/a", 1);
  Pass(absl::Milliseconds(900));
  Write("work/b", 1);
  Pass(absl::Milliseconds(900));
  EXPECT_THAT(saved_, IsEmpty());
  Pass(absl::Milliseconds(200));
  EXPECT_THAT(saved_, ElementsAre(Key("work/a"), Key("work/b")));
}

TEST_F(Resting, ALongWriteHoldsBackItsCheckpointButNeitherLogsNorOtherFolders) {
  Write("work/model/weights.pt", 1);
  Write("work/optimizer/moments.pt", 1, {.is_open = true});
  Pass(absl::Milliseconds(100));
  Write("work/optimizer/moments.pt", 1, {.is_open = true}, 1 << 30);
  Write("work/optimizer/train.log", 1, {.is_open = true});
  Write("work/plots/loss.png", 1);
  Pass(absl::Minutes(1));
  EXPECT_THAT(saved_, ElementsAre(Key("work/optimizer/train.log"),
                                  Key("work/plots/loss.png")));
}

TEST_F(Resting, ARunsFolderWithANumberIsNotTakenForOneCheckpoint) {
  for (const std::string run :
       {"work/runs/4711/", "work/lr3-epoch10/", "work/step2/"}) {
    Write(run + "train.log", 1, {.is_open = true});
    Write(run + "last.pt", 1);
    Pass(absl::Seconds(2));
    EXPECT_TRUE(saved_.contains(run + "last.pt")) << run;
  }
  EXPECT_EQ(SeriesOf("work/checkpoints/20/shard-1"),
            "work/checkpoints/#/shard-1");
  EXPECT_FALSE(LooksLikeCheckpoint("work/checkpoints/model_config.json"));
}

TEST_F(Resting, ALockOrADatabaseHoldsNothingBack) {
  Write("work/checkpoint.lock", 1, {.is_open = true});
  Write("work/state.db", 1, {.is_open = true});
  Write("work/last.pt", 1);
  Pass(absl::Seconds(2));
  EXPECT_THAT(saved_, testing::SizeIs(3));
}

TEST_F(Resting, AFileThatStaysOpenHoldsBackOnlyTheFirstCheckpoint) {
  Write("work/replay.npy", 1, {.is_open = true}, 1 << 30);
  for (const int step : {1, 2, 3}) {
    Write("work/last.pt", step);
    Pass(absl::Milliseconds(2500));
    EXPECT_EQ(saved_["work/last.pt"], step == 1 ? 0 : step);
  }
}

TEST_F(Resting, ARestlessHeartbeatHoldsNoCheckpointBack) {
  Write("work/last.pt", 1);
  for (int beat = 0; beat < 600; ++beat) {
    Write("work/alive", beat, {}, 10);
    Pass(absl::Milliseconds(5));
  }
  EXPECT_TRUE(saved_.contains("work/last.pt"));
}

TEST_F(Resting, APauseWithinACheckpointIsLearntFromTheOneBefore) {
  for (const int step : {1, 2, 3}) {
    const std::string folder = absl::StrCat("work/checkpoint-", step, "/");
    Write(folder + "model.safetensors", step);
    Pass(absl::Seconds(5));
    EXPECT_EQ(saved_.contains(folder + "model.safetensors"), step == 1);
    Write(folder + "optimizer.pt", step);
    Pass(absl::Seconds(2));
    EXPECT_TRUE(saved_.contains(folder + "model.safetensors"));
    Pass(absl::Minutes(1));
  }
}

TEST_F(Resting, AFailureKeepsWhatWasClosedUnlessItHasShrunk) {
  Write("work/a/last.pt", 1);
  Pass(absl::Seconds(5));
  Write("work/a/last.pt", 2, {}, 100);
  Write("work/step-1/x.pt", 2);
  Look(Ending::kFailed);
  EXPECT_THAT(saved_, ElementsAre(testing::Pair("work/a/last.pt", 1),
                                  Key("work/step-1/x.pt")));
}

class RestingAtRandom : public Resting,
                        public testing::WithParamInterface<int> {};

TEST_P(RestingAtRandom, NoSaveIsMixedAndAKillLosesAtMostOneCheckpoint) {
  std::mt19937 dice(GetParam());
  const auto between = [&](int low, int high) {
    return absl::Milliseconds(std::uniform_int_distribution(low, high)(dice));
  };
  const std::vector<std::string> paths = {"work/model.pt", "work/optimizer.pt",
                                          "work/step.json"};
  is_whole_ = [&] {
    std::set<int> versions;
    for (const std::string& path : paths)
      versions.insert(saved_.contains(path) ? saved_.at(path) : 0);
    return versions.size() == 1;
  };
  const absl::Duration period = between(300, 3000);
  const int writes = std::uniform_int_distribution(10, 30)(dice);
  int finished = 0;
  for (int write = 0; write < writes; ++write) {
    Write(paths[write % 3], finished + 1, {.is_open = true}, 100);
    Pass(between(0, 40));
    Write(paths[write % 3], finished + 1);
    if (write % 3 == 2) ++finished;
    Pass(write % 3 == 2 ? period + between(0, 50) : between(0, 60));
  }
  Look(Ending::kKilled);
  EXPECT_GE(saved_["work/model.pt"], finished - 1);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RestingAtRandom, testing::Range(0, 40));

Entries PartWith(const std::string& path, const std::string& digest,
                 bool inherited = false) {
  muster::v1::FileEntry entry;
  entry.set_path(path);
  entry.set_kind(muster::v1::FILE_KIND_REGULAR);
  entry.set_digest(digest);
  entry.set_inherited(inherited);
  return {{path, entry}};
}

TEST(ShareOf, AShardThatMovedToAnotherNodeComesBackInItsNewVersion) {
  const Share spread = ShareOf({PartWith("work/shard-1", "old")}, 0, 2);
  const std::vector<Entries> parts = {spread.own,
                                      PartWith("work/shard-1", "new")};

  EXPECT_THAT(ShareOf(parts, 0, 2).own, IsEmpty());
  EXPECT_EQ(ShareOf(parts, 0, 2).borrowed.at("work/shard-1").digest(), "new");
  EXPECT_EQ(ShareOf(parts, 0, 1).own.at("work/shard-1").digest(), "new");
}

}  // namespace
}  // namespace muster::agent
