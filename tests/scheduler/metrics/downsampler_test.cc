#include "scheduler/metrics/downsampler.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace muster::scheduler {
namespace {

TEST(Downsampler, KeepsTheEndsTheSpikesAndANanOfAnySeries) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 300; ++round) {
    const int max_points =
        Downsampler::kFewestPoints + static_cast<int>(random() % 60);
    std::vector<double> values(3 + (random() % 2000));
    for (double& value : values) value = static_cast<double>(random() % 100);
    values[0] = 1e9;
    values[1] = -1e9;
    values[2] = NAN;
    std::ranges::shuffle(values, random);
    Downsampler downsampler(max_points);
    for (int64_t i = 0; i < std::ssize(values); ++i)
      downsampler.Add(10 * i, values[i]);

    const std::vector<Downsampler::Point> kept = downsampler.Kept();
    if (std::ssize(values) <= max_points) {
      ASSERT_EQ(kept.size(), values.size());
    }
    ASSERT_LE(std::ssize(kept), max_points);
    ASSERT_EQ(kept.front().step, 0);
    ASSERT_EQ(kept.back().step, 10 * (std::ssize(values) - 1));
    ASSERT_TRUE(std::ranges::is_sorted(kept, {}, &Downsampler::Point::step));
    ASSERT_EQ(std::ranges::count_if(kept,
                                    [](const Downsampler::Point& point) {
                                      return !(std::abs(point.value) < 100);
                                    }),
              3);
  }
}

}  // namespace

}  // namespace muster::scheduler
