#include "agent/supervisor/checkpoint_freezer.h"

#include <fcntl.h>

#include <map>
#include <string>
#include <thread>
#include <utility>

#include "common/base/units.h"
#include "tests/support.h"

namespace muster::agent {
namespace {

// The job does all of its steps before the supervisor gets to look.
class LaggingFreezer : public testing::Test {
 protected:
  static TaskDirectory Prepare(const Path& root) {
    const TaskDirectory directory(root);
    CHECK_OK(MakeDirectories(directory.Checkpoints()));
    WriteFile(directory.Events(), "");
    return directory;
  }

  static void Write(const Path& path, std::string_view bytes, int flags) {
    CHECK_OK(WriteAll(Open(path, O_WRONLY | O_CREAT | flags).value().get(),
                      bytes, path));
  }

  // G and t write a good and a torn checkpoint in place; C commits it; m
  // reports a metric; b does m, C and m in one write. Returns what is frozen.
  std::string After(std::string_view steps) {
    const std::string commit = "{\"checkpoint\": \"last\"}\n";
    const std::string metric = "{\"metrics\": {\"loss\": 1}}\n";
    const std::map<char, std::string> events = {
        {'C', commit}, {'m', metric}, {'b', metric + commit + metric}};
    for (const char step : steps) {
      if (events.contains(step)) {
        Write(directory_.Events(), events.at(step), O_APPEND);
      } else {
        Write(directory_.Checkpoints() / "last", step == 'G' ? "good" : "to",
              0);
      }
    }
    CheckpointFreezer freezer(directory_);
    freezer.Commit(watcher_.Look(/*exited=*/false).commits.at(0), watcher_);
    freezer.Finish();
    return ReadFile(
               FrozenCheckpoint{directory_.FrozenCheckpoints() / "1"}.Files() /
                   "last",
               kKiB)
        .value_or("nothing");
  }

  TempFolder folder_;
  TaskDirectory directory_ = Prepare(folder_ / "task");
  EventWatcher watcher_{directory_};
};

class Histories
    : public LaggingFreezer,
      public testing::WithParamInterface<std::pair<const char*, const char*>> {
};

TEST_P(Histories, KeepACheckpointOnlyIfItIsAsItWasCommitted) {
  EXPECT_EQ(After(GetParam().first), GetParam().second) << GetParam().first;
}

INSTANTIATE_TEST_SUITE_P(
    Lagging, Histories,
    testing::Values(std::pair("GC", "good"), std::pair("mGCmm", "good"),
                    std::pair("GCtGC", "good"), std::pair("Gb", "good"),
                    std::pair("GCt", "nothing"), std::pair("GCtm", "nothing"),
                    std::pair("mGCmtmm", "nothing"),
                    std::pair("Gbtm", "nothing")),
    [](const auto& info) { return std::string(info.param.first); });

TEST_F(LaggingFreezer, KeepsACheckpointWhileTheJobAppendsOn) {
  for (int round = 0; round < 50; ++round) {
    Write(directory_.Events(), "{}\n", O_APPEND);
    Write(directory_.Checkpoints() / "last", "good", 0);
    Write(directory_.Events(), "{\"checkpoint\": \"last\"}\n", O_APPEND);
    const EventWatcher::Commit commit =
        watcher_.Look(/*exited=*/false).commits.at(0);
    const int64_t before = SizeOrZero(directory_.Events());
    const std::jthread job([&] {
      const UniqueFd events =
          Open(directory_.Events(), O_WRONLY | O_APPEND).value();
      for (int line = 0; line < 2000; ++line)
        CHECK_OK(WriteAll(events.get(), "{}\n", "events"));
    });
    while (SizeOrZero(directory_.Events()) == before) std::this_thread::yield();
    EXPECT_FALSE(watcher_.ChangedSince(commit, "last")) << round;
  }
}

}  // namespace

}  // namespace muster::agent
