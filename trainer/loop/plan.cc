#include "trainer/loop/plan.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "trainer/seeds.h"

namespace muster::trainer {

std::vector<int64_t> EpochOrder(const Recipe& recipe, int64_t epoch,
                                int64_t images) {
  std::vector<int64_t> order(images);
  std::iota(order.begin(), order.end(), 0);
  if (!recipe.shuffle) return order;
  // The standard fixes mt19937_64 to the bit, unlike std::shuffle.
  std::mt19937_64 random(DeriveSeed(recipe.seed, Purpose::kOrder, epoch));
  for (size_t left = order.size(); left > 1; --left)
    std::swap(order[left - 1], order[random() % left]);
  return order;
}

std::span<const int64_t> ShareOf(std::span<const int64_t> items, int rank,
                                 int world_size) {
  const auto begin_of = [&](size_t part) {
    return (items.size() / world_size * part) +
           std::min(part, items.size() % world_size);
  };
  return items.subspan(begin_of(rank), begin_of(rank + 1) - begin_of(rank));
}

double LearningRate(const Recipe& recipe, int64_t step, int64_t total_steps) {
  const int64_t warm_up_steps =
      std::max<int64_t>(1, recipe.warm_up_steps.value_or(total_steps / 20));
  const double rise = std::min(
      1.0, static_cast<double>(step + 1) / static_cast<double>(warm_up_steps));
  const double fall =
      (1 + std::cos(std::numbers::pi * static_cast<double>(step) /
                    static_cast<double>(total_steps))) /
      2;
  return recipe.learning_rate * rise * fall;
}

}  // namespace muster::trainer
