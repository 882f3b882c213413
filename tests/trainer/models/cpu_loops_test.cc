#include "trainer/models/cpu_loops.h"

#include <vector>

#include "gtest/gtest.h"

namespace muster::trainer {
namespace {

TEST(DropoutMask, DropsItsPartIndependentlyOfNeighboursAndOfOtherSeeds) {
  constexpr int kCount = 100'000;
  std::vector<float> mask(kCount + 1);
  std::vector<float> other(kCount + 1);
  FillDropoutMask(1, 0.25, mask);
  FillDropoutMask(1 + (uint64_t{77777} << 32), 0.25, other);
  double sum = 0;
  double with_neighbour = 0;
  double with_other = 0;
  for (int i = 0; i < kCount; ++i) {
    ASSERT_TRUE(mask[i] == 0 || mask[i] == 4.0F / 3);
    sum += mask[i];
    with_neighbour += mask[i] * mask[i + 1];
    with_other += mask[i] * other[i];
  }
  for (const double total : {sum, with_neighbour, with_other})
    EXPECT_NEAR(total / kCount, 1, 0.01);
}

}  // namespace
}  // namespace muster::trainer
