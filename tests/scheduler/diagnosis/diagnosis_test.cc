#include "absl/strings/str_split.h"
#include "common/base/units.h"
#include "scheduler/diagnosis/known_errors.h"
#include "scheduler/diagnosis/leaks.h"
#include "scheduler/diagnosis/stack_groups.h"
#include "scheduler/diagnosis/straggler.h"
#include "tests/support.h"

namespace muster::scheduler {
namespace {

using testing::HasSubstr;

constexpr char kAllReduce[] =
    "all_reduce /e/site-packages/torch/distributed/distributed_c10d.py 9,";

// From "FUNCTION FILE LINE,...", the innermost first.
StackCapture::Thread ThreadAt(const std::string& frames, int count = 1) {
  StackCapture::Thread thread;
  thread.set_count(count);
  thread.set_state("S");
  for (const std::string_view text : absl::StrSplit(frames, ',')) {
    const std::vector<std::string> words = absl::StrSplit(text, ' ');
    v1::StackGroup::Frame& frame = *thread.add_frames();
    frame.set_function(words[0]);
    frame.set_file(words[1]);
    frame.set_line(std::stoi(words[2]));
  }
  return thread;
}

JobStacks RanksWith(
    const std::vector<std::vector<StackCapture::Thread>>& ranks) {
  JobStacks stacks;
  StackCapture& capture = stacks.captures.emplace_back();
  for (const std::vector<StackCapture::Thread>& samples : ranks) {
    StackCapture::Process& process = *capture.add_processes();
    process.set_rank(capture.processes_size() - 1);
    process.set_is_main(true);
    *process.add_threads() = samples.front();
    process.mutable_samples()->Assign(samples.begin(), samples.end());
  }
  return stacks;
}

TEST(StackGroups, RanksInOneHelperAreToldApartByItsCaller) {
  const std::string helper = absl::StrCat(kAllReduce, "mean util.py 5,");
  const StackCapture::Thread usual = ThreadAt(helper + "<module> train.py 80");
  const v1::GetStacksResponse stacks = GroupStacks(RanksWith(
      {{usual}, {ThreadAt(helper + "<module> train.py 95")}, {usual}}));
  EXPECT_EQ(stacks.odd_rank(), 1);
  EXPECT_EQ(stacks.summary(),
            "rank 1 waits in all_reduce at util.py:5, called from train.py:95; "
            "ranks 0 and 2 wait in all_reduce at util.py:5, called from "
            "train.py:80");
}

TEST(StackGroups, OfTwoRanksTheOddOneIsThatWhichDoesNotWait) {
  JobStacks stacks =
      RanksWith({{ThreadAt(absl::StrCat(kAllReduce, "<module> train.py 8"))}});
  EXPECT_FALSE(GroupStacks(stacks).has_odd_rank());
  stacks.exited_ranks = {1};
  EXPECT_EQ(GroupStacks(stacks).summary(),
            "rank 1 has exited; rank 0 waits in all_reduce at train.py:8");
  EXPECT_EQ(GroupStacks(stacks).odd_rank(), 1);
}

TEST(Stragglers, OnGpusTheOthersWaitWhereTheyNeedAResult) {
  const auto rank = [](int loading, int waiting) {
    return std::vector{ThreadAt("load data.py 7", loading),
                       ThreadAt("step train.py 30", waiting)};
  };
  const std::optional<Straggler> found = FindStraggler(
      RanksWith({rank(4, 36), rank(5, 35), rank(30, 10), rank(3, 37)}));
  ASSERT_TRUE(found);
  EXPECT_EQ(found->rank, 2);
  EXPECT_THAT(found->words, HasSubstr("in load at data.py:7 for 75%"));
  EXPECT_FALSE(
      FindStraggler(RanksWith({rank(4, 36), rank(9, 31), rank(12, 28)})));
  EXPECT_FALSE(FindStraggler(RanksWith({rank(0, 3), rank(0, 3), rank(3, 0)})));
}

TEST(Leaks, OnlySteadyGrowthToTheEndIsOne) {
  const auto growth = [](const auto& mebibytes_at) {
    std::vector<MemoryReading> readings;
    for (int second = 10; second <= 1000; second += 10)
      readings.push_back({second, 1.0 * kMiB * mebibytes_at(second)});
    return SteadyGrowth(readings);
  };
  EXPECT_NEAR(growth([](int t) { return 900 + t + (t % 30 * 40); }).value_or(0),
              kMiB, kMiB / 10.0);
  EXPECT_FALSE(growth([](int t) { return 900 + std::min(t, 500); }));
  EXPECT_FALSE(growth([](int t) { return t < 700 ? 900 : 5000; }));
  EXPECT_FALSE(growth([](int t) { return 900 + (t % 30 * 40); }));
  EXPECT_FALSE(growth([](int t) { return 900 + (t / 100); }));
}

TEST(KnownErrors, TheParticularCauseCountsBeforeNcclsGeneralOne) {
  EXPECT_EQ(RecogniseError("ncclInvalidUsage: This usually reflects invalid "
                           "usage\nDuplicate GPU detected : rank 0 and rank 1")
                ->cause,
            "two of its ranks use the same GPU");
  EXPECT_EQ(RecogniseError("ncclInvalidUsage")->cause, "NCCL failed");
  EXPECT_EQ(RecogniseError("ValueError: no such file"), nullptr);
}

}  // namespace
}  // namespace muster::scheduler
