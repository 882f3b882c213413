#include "trainer/collectives/peer_watch.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "gtest/gtest.h"
#include "trainer/files.h"

namespace muster::trainer {
namespace {

// Each rank is a process, which exits with this plus the rank that it saw die.
constexpr int kSawDeath = 10;

class PeerWatchTest : public testing::Test {
 protected:
  PeerWatchTest() { std::filesystem::create_directories(folder_); }
  ~PeerWatchTest() override { std::filesystem::remove_all(folder_); }

  // `body` runs while the rank is watched.
  pid_t StartRank(int rank, const std::function<void()>& body) const {
    if (const pid_t pid = fork(); pid != 0) return pid;
    alarm(60);
    {
      const PeerWatch watch(
          {.rank = rank, .world_size = 3, .master_address = "127.0.0.1"},
          store_, std::chrono::minutes(1),
          [](int dead) { std::_Exit(kSawDeath + dead); });
      body();
    }
    std::_Exit(0);
  }

  static int StatusOf(pid_t pid) {
    int status = 0;
    waitpid(pid, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }

  std::filesystem::path FileOf(const std::string& key) const {
    return folder_ / std::filesystem::path(key).filename();
  }

  const std::filesystem::path folder_ =
      testing::TempDir() + "peer-watch-" + std::to_string(getpid());
  const RendezvousStore store_ = {
      .set =
          [this](const std::string& key, const std::string& value) {
            WriteWholeFile(FileOf(key), value);
          },
      .get =
          [this](const std::string& key) {
            while (!std::filesystem::exists(FileOf(key))) usleep(1000);
            return ReadWholeFile(FileOf(key), key);
          }};
};

TEST_F(PeerWatchTest, RanksThatAreStuckHearOfADeath) {
  const auto stuck = [] { pause(); };
  const pid_t first = StartRank(0, stuck);
  const pid_t second = StartRank(1, stuck);
  const pid_t killed = StartRank(2, [] { raise(SIGKILL); });

  EXPECT_EQ(StatusOf(killed), -SIGKILL);
  EXPECT_EQ(StatusOf(first), kSawDeath + 2);
  EXPECT_EQ(StatusOf(second), kSawDeath + 0);
}

TEST_F(PeerWatchTest, RankThatIsDoneIsNoDeath) {
  const auto outlast = [this](const char* key) {
    return [this, key] {
      store_.get(key);
      sleep(1);  // Longer than a watch waits after a death.
    };
  };
  const pid_t first = StartRank(0, outlast("2-left"));
  const pid_t second = StartRank(1, outlast("0-left"));

  EXPECT_EQ(StatusOf(StartRank(2, [] {})), 0);
  store_.set("2-left", "");
  EXPECT_EQ(StatusOf(first), 0);
  store_.set("0-left", "");
  EXPECT_EQ(StatusOf(second), 0);
}

}  // namespace
}  // namespace muster::trainer
