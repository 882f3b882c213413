#include "scheduler/api/followers.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace muster::scheduler {
namespace {

using testing::ElementsAre;

// Records what each step is told. It ends no step by itself.
class Recorder final : public Followers::Follower {
 public:
  void Advance(bool job_may_have_changed) override {
    const absl::MutexLock lock(mutex_);
    steps_.push_back(job_may_have_changed);
  }

  std::vector<bool> AwaitSteps(size_t count) {
    const auto has_them = [&] { return steps_.size() >= count; };
    const absl::MutexLock lock(mutex_, absl::Condition(&has_them));
    return steps_;
  }

 private:
  absl::Mutex mutex_;
  std::vector<bool> steps_;
};

TEST(Followers, NewsThatComesDuringAStepIsNotLost) {
  Recorder recorder;
  Followers followers;
  ASSERT_TRUE(followers.Add(recorder, JobId{1}));
  followers.Resume(recorder);
  recorder.AwaitSteps(1);
  followers.NoteLogs(JobId{1});
  followers.NoteChange(JobId{2});
  followers.Sleep(recorder, absl::InfiniteDuration());
  recorder.AwaitSteps(2);
  followers.Sleep(recorder, absl::InfiniteDuration());
  followers.NoteChange(JobId{1});
  EXPECT_THAT(recorder.AwaitSteps(3), ElementsAre(true, false, true));
}

TEST(Followers, OneThatSleepsToItsTimeoutLooksAtTheJobAgain) {
  Recorder recorder;
  Followers followers;
  ASSERT_TRUE(followers.Add(recorder, JobId{1}));
  followers.Resume(recorder);
  recorder.AwaitSteps(1);
  followers.Sleep(recorder, absl::Milliseconds(20));
  EXPECT_THAT(recorder.AwaitSteps(2), ElementsAre(true, true));
}

TEST(Followers, OneTooManyIsRefusedUntilAnotherLeaves) {
  std::vector<Recorder> recorders(Followers::kMost + 1);
  Followers followers;
  for (size_t i = 0; i < Followers::kMost; ++i)
    ASSERT_TRUE(followers.Add(recorders[i], JobId{1}));
  EXPECT_FALSE(followers.Add(recorders.back(), JobId{2}));
  followers.Remove(recorders.front());
  EXPECT_TRUE(followers.Add(recorders.back(), JobId{2}));
}

}  // namespace
}  // namespace muster::scheduler
