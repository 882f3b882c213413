#include "agent/supervisor/silence_watch.h"

#include "tests/support.h"

namespace muster::agent {
namespace {

class Silences : public testing::Test {
 protected:
  using Level = Silence::Level;

  Level After(int seconds) {
    watch_->Update(now_ += std::chrono::seconds(seconds), silence_);
    return silence_.level;
  }

  void Begin(const Launch& launch) { watch_.emplace(launch_ = launch, now_); }

  void Steps(int count) {
    while (count-- > 0) watch_->NoteOutput(now_ += std::chrono::seconds(1));
  }

  Launch launch_;
  SilenceWatch::Clock::time_point now_;
  std::optional<SilenceWatch> watch_;
  Silence silence_;
};

TEST_F(Silences, AQuietEvaluationIsMarkedOnceAndAHangAfterItAgain) {
  Begin({});
  After(3000);  // A slow start teaches nothing.
  Steps(100);
  EXPECT_EQ(After(29), Level::kUsual);
  EXPECT_EQ(After(600), Level::kStalled);
  Steps(100);
  EXPECT_EQ(After(1200), Level::kUsual);
  Steps(100);
  EXPECT_EQ(After(4000), Level::kStalled);
}

TEST_F(Silences, ALaterAttemptKnowsThatEvaluation) {
  Begin({.longest_silence_ms = 600'000});
  Steps(100);
  EXPECT_EQ(After(700), Level::kUsual);
}

TEST_F(Silences, ABannerIsNoRhythm) {
  Begin({.patience_ms = 600'000, .has_peers = true});
  for (int line = 0; line < 100; ++line) watch_->NoteOutput(now_);
  EXPECT_EQ(After(599), Level::kQuiet);
  EXPECT_EQ(After(1), Level::kStalled);
  Begin({});
  EXPECT_EQ(After(1'000'000), Level::kUsual);
}

TEST_F(Silences, StacksAreDueBeforeAHangTimeout) {
  Begin({.hang_timeout_ms = 20'000});
  EXPECT_EQ(watch_->NextChange(now_), now_ + std::chrono::seconds(14));
  EXPECT_EQ(After(14), Level::kHanging);
}

}  // namespace
}  // namespace muster::agent
