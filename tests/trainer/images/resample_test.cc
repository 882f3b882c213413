#include "trainer/images/resample.h"

#include <algorithm>
#include <random>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace muster::trainer {
namespace {

TEST(Resample, MirrorsABoxOfItsOwnSizeExactly) {
  const Image image = {3, 1, {1, 2, 3, 4, 5, 6, 7, 8, 9}};
  std::vector<uint8_t> out(6);
  Resample(image, {1, 0, 2, 1, /*mirrored=*/true}, 2, 1, out.data());
  EXPECT_THAT(out, testing::ElementsAre(7, 8, 9, 4, 5, 6));
}

TEST(Resample, AnyRandomBoxIsInsideAndKeepsWhiteWhite) {
  std::mt19937 random(1);
  int mirrored = 0;
  for (uint64_t seed = 0; seed < 500; ++seed) {
    const auto side = [&] { return static_cast<int>(1 + (random() % 40)); };
    const int square = side();
    Image image = {square, square};
    image.rgb.assign(image.width * image.height * kRgb, 255);
    const Box box = RandomBox(square, 0.5 + (0.04 * side()), {}, seed);
    ASSERT_GE(std::min(box.left, box.top), -1e-9);
    ASSERT_LE(std::max(box.left + box.width - image.width,
                       box.top + box.height - image.height),
              1e-9);
    mirrored += box.mirrored ? 1 : 0;
    const int size = side();
    std::vector<uint8_t> out(size * size * kRgb);
    Resample(image, box, size, size, out.data());
    ASSERT_EQ(std::ranges::min(out), 255) << "seed " << seed;
  }
  EXPECT_NEAR(mirrored, 250, 50);
}

TEST(Resample, RandomBoxOfASqueezedImageIsNearlySquareInTruth) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const double aspect = seed % 2 == 0 ? 2 : 0.75;
    const Box box = RandomBox(100, aspect, {}, seed);
    const double true_shape = box.width * aspect / box.height;
    EXPECT_THAT(true_shape,
                testing::AllOf(testing::Ge(0.749), testing::Le(1.334)));
  }
}

}  // namespace
}  // namespace muster::trainer
