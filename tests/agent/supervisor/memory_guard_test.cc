#include "agent/supervisor/memory_guard.h"

#include <random>

#include "common/base/units.h"
#include "gtest/gtest.h"

namespace muster::agent {
namespace {

constexpr int64_t kNodeBytes = 64 * kGiB;

// As the kernel's oom_badness() has it.
int64_t Badness(int64_t process_bytes, int score) {
  return process_bytes + (score * (kNodeBytes / 1000));
}

TEST(OomScore, SmallProcessOverItsShareDiesBeforeAnyWithinOne) {
  std::mt19937_64 random(1);
  const auto up_to = [&](int64_t most) {
    return 1 + static_cast<int64_t>(random() % most);
  };
  for (int round = 0; round < 10'000; ++round) {
    const int64_t share = up_to(kNodeBytes);
    const int64_t used = up_to(share);
    const int64_t other_share = up_to(kNodeBytes - share + 1) - 1;
    const int over = OomScore(other_share + 1, other_share, kNodeBytes);
    ASSERT_GT(Badness(kMiB, over),
              Badness(used, OomScore(used, share, kNodeBytes)))
        << used << " of " << share;
  }
}

TEST(OomScore, TaskNearItsShareDiesBeforeOneWithALimit) {
  EXPECT_GT(Badness(100 * kMiB, OomScore(15 * kGiB, 16 * kGiB, kNodeBytes)),
            Badness(48 * kGiB, /*score=*/0));
}

TEST(OomScore, TaskWellWithinItsShareIsLikeAnyProgram) {
  EXPECT_EQ(OomScore(8 * kGiB, 16 * kGiB, kNodeBytes), 0);
}

}  // namespace
}  // namespace muster::agent
