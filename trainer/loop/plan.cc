#include "trainer/loop/plan.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

namespace muster::trainer {
namespace {

enum class Purpose : uint8_t { kOrder, kDropout };

// The standard fixes seed_seq and mt19937_64 to the bit, unlike std::shuffle.
uint64_t DeriveSeed(uint64_t seed, Purpose purpose, uint64_t index,
                    uint64_t rank) {
  std::seed_seq sequence = {seed,  seed >> 32,  static_cast<uint64_t>(purpose),
                            index, index >> 32, rank};
  std::array<uint32_t, 2> halves = {};
  sequence.generate(halves.begin(), halves.end());
  return uint64_t{halves[0]} << 32 | halves[1];
}

}  // namespace

std::vector<int64_t> EpochOrder(const Schedule& schedule, int64_t epoch,
                                int64_t images) {
  std::vector<int64_t> order(images);
  std::iota(order.begin(), order.end(), 0);
  if (!schedule.shuffle) return order;
  std::mt19937_64 random(DeriveSeed(schedule.seed, Purpose::kOrder, epoch, 0));
  for (size_t left = order.size(); left > 1; --left)
    std::swap(order[left - 1], order[random() % left]);
  return order;
}

std::span<const int64_t> ShareOf(std::span<const int64_t> items, int rank,
                                 int world_size) {
  const size_t begin = items.size() * rank / world_size;
  return items.subspan(begin, (items.size() * (rank + 1) / world_size) - begin);
}

double LearningRate(const Schedule& schedule, int64_t step,
                    int64_t total_steps) {
  const int64_t warm_up_steps = std::max<int64_t>(1, total_steps / 20);
  const double rise = std::min(
      1.0, static_cast<double>(step + 1) / static_cast<double>(warm_up_steps));
  const double fall =
      (1 + std::cos(std::numbers::pi * static_cast<double>(step) /
                    static_cast<double>(total_steps))) /
      2;
  return schedule.learning_rate * rise * fall;
}

uint64_t StepSeed(const Schedule& schedule, int64_t step, int rank) {
  return DeriveSeed(schedule.seed, Purpose::kDropout, step, rank);
}

}  // namespace muster::trainer
