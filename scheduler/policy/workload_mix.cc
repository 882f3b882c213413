#include "scheduler/policy/workload_mix.h"

#include <algorithm>

namespace muster::scheduler {
namespace {

constexpr size_t kShapesKept = 64;
// At this many observations all counts are halved, so that old habits fade.
constexpr int64_t kMemory = 16'384;
// Until it has seen many jobs, it expects this many that need a whole node, and
// as many that need a whole GPU.
constexpr int64_t kExpected = 20;
constexpr size_t kMostRemembered = 50'000;

}  // namespace

void WorkloadMix::Observe(const Demand& demand) {
  if (demand.gpus == 0) return;
  const int nodes = std::max(demand.nodes, 1);
  ++counts_[{(demand.gpus + nodes - 1) / nodes, demand.gpu_share,
             demand.millicpus, demand.memory_bytes}];
  if (++observed_ >= next_refresh_) Refresh();
}

int64_t WorkloadMix::Stranded(const Resources& resources) const {
  if (stranded_.size() >= kMostRemembered) stranded_.clear();
  const auto [entry, is_new] = stranded_.try_emplace(resources, 0);
  if (!is_new) return entry->second;
  int64_t& sum = entry->second;
  sum = kExpected * StrandedFor({.gpus = 1}, resources);
  if (resources.WholeGpus() < std::ssize(resources.gpus))
    sum += kExpected * resources.Milligpus();
  for (const auto& [shape, count] : commonest_)
    sum += count * StrandedFor(shape, resources);
  return sum;
}

int64_t WorkloadMix::StrandedFor(const Shape& shape,
                                 const Resources& resources) {
  int gpus = 0;
  int64_t usable = 0;
  for (const int free : resources.gpus) {
    if (free < shape.gpu_share) continue;
    ++gpus;
    usable += free;
  }
  if (gpus < shape.gpus) return resources.Milligpus();
  double tasks_fed = 1e6;
  for (const auto& [has, needs] :
       {std::pair(resources.millicpus, shape.millicpus),
        std::pair(resources.memory_bytes, shape.memory_bytes)}) {
    if (needs > 0)
      tasks_fed = std::min(
          tasks_fed, static_cast<double>(has) / static_cast<double>(needs));
  }
  // Half by whether one more task fits, and half by how many would.
  const int64_t by_one = tasks_fed >= 1 ? usable : 0;
  const int64_t by_many = std::min(
      usable, static_cast<int64_t>(tasks_fed * shape.gpus * shape.gpu_share));
  return resources.Milligpus() - ((by_one + by_many) / 2);
}

void WorkloadMix::Refresh() {
  if (observed_ >= kMemory) {
    for (auto& [shape, count] : counts_) count /= 2;
    std::erase_if(counts_, [](const auto& entry) { return entry.second == 0; });
    observed_ /= 2;
  }
  next_refresh_ = observed_ + 1 + (observed_ / 16);
  commonest_.assign(counts_.begin(), counts_.end());
  std::ranges::stable_sort(commonest_, {},
                           [](const auto& entry) { return -entry.second; });
  commonest_.resize(std::min(commonest_.size(), kShapesKept));
  stranded_.clear();
}

}  // namespace muster::scheduler
