#include "scheduler/policy/nvlink.h"

#include <algorithm>
#include <utility>

namespace muster::scheduler {
namespace {

int CountLinks(std::span<const Gpu> gpus, int from, std::span<const int> to) {
  return static_cast<int>(std::ranges::count_if(to, [&](int place) {
    return std::ranges::count(gpus[from].nvlinks, gpus[place].index) > 0;
  }));
}

}  // namespace

std::vector<int> ChooseNeighbours(std::span<const Gpu> gpus,
                                  std::vector<int> free, int count) {
  std::vector<int> best(free.begin(), free.begin() + count);
  if (std::ranges::all_of(
          free, [&](int place) { return gpus[place].nvlinks.empty(); }))
    return best;

  std::pair best_score(-1, 0);
  // Grows a group from each GPU, by the one with the most links into it.
  for (const int seed : free) {
    std::vector<int> group = {seed};
    std::vector<int> rest = free;
    std::erase(rest, seed);
    while (std::ssize(group) < count) {
      const auto next = std::ranges::max_element(
          rest, {}, [&](int place) { return CountLinks(gpus, place, group); });
      group.push_back(*next);
      rest.erase(next);
    }
    std::pair score(0, 0);
    for (const int place : group) {
      score.first += CountLinks(gpus, place, group);
      score.second -= CountLinks(gpus, place, rest);
    }
    if (score > best_score) {
      best_score = score;
      best = std::move(group);
    }
  }
  return best;
}

}  // namespace muster::scheduler
