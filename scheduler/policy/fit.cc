#include "scheduler/policy/fit.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>

#include "absl/numeric/int128.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "common/base/labels.h"
#include "scheduler/policy/nvlink.h"

namespace muster::scheduler {
namespace {

constexpr int64_t kOneCpu = 1000;

bool Suits(const Demand& demand, const Gpu& gpu) {
  return gpu.memory_bytes >= demand.gpu_memory_bytes &&
         (demand.gpu_model.empty() || NamesModel(demand.gpu_model, gpu.model));
}

bool HasRoomOnGpu(const Demand& demand, const Node& node,
                  const Resources& resources, size_t place) {
  return resources.gpus[place] >= demand.gpu_share &&
         Suits(demand, node.info.gpus[place]);
}

int CountGpusWithRoom(const Demand& demand, const Node& node,
                      const Resources& resources) {
  int count = 0;
  for (size_t place = 0; place < resources.gpus.size(); ++place)
    count += HasRoomOnGpu(demand, node, resources, place) ? 1 : 0;
  return count;
}

// As places in NodeInfo::gpus.
std::vector<int> GpusWithRoom(const Demand& demand, const Node& node,
                              const Resources& resources) {
  std::vector<int> places;
  for (int place = 0; place < std::ssize(resources.gpus); ++place) {
    if (HasRoomOnGpu(demand, node, resources, place)) places.push_back(place);
  }
  return places;
}

int64_t ShareOf(int64_t amount, int64_t milligpus, int64_t of_milligpus) {
  return milligpus == 0 ? 0
                        : static_cast<int64_t>(absl::int128(amount) *
                                               milligpus / of_milligpus);
}

// A default share shrinks to what is left, so that a small CPU job never leaves
// a GPU unusable.
int64_t LeastMillicpus(const Demand& demand, int gpus, const NodeInfo& info) {
  if (demand.exclusive) return std::max(demand.millicpus, info.millicpus);
  if (demand.millicpus > 0) return demand.millicpus;
  if (gpus == 0) return kOneCpu * demand.ProcessesFor(gpus);
  return std::min(kOneCpu, info.millicpus * gpus * demand.gpu_share /
                               (std::ssize(info.gpus) * kWholeGpu));
}

Resources PartOn(const Demand& demand, const Node& node,
                 std::span<const int> places) {
  Resources part = {.millicpus = LeastMillicpus(
                        demand, static_cast<int>(places.size()), node.info),
                    .memory_bytes = demand.memory_bytes};
  part.gpus.resize(node.info.gpus.size());
  for (const int place : places) part.gpus[place] = demand.gpu_share;
  return part;
}

std::vector<int> EvenSplit(int gpus, int nodes) {
  std::vector<int> counts(nodes, gpus / nodes);
  for (int rank = 0; rank < gpus % nodes; ++rank) ++counts[rank];
  return counts;
}

}  // namespace

Lack Filter(const Demand& demand, int gpus, const Node& node,
            const Resources& resources) {
  if (!demand.node_labels.empty() && !HasAll(node.labels, demand.node_labels))
    return Lack::kLabels;
  if (demand.avoid_nodes.contains(node.info.name) ||
      (!demand.only_nodes.empty() &&
       !demand.only_nodes.contains(node.info.name)))
    return Lack::kName;
  if (!std::ranges::includes(node.info.runtimes, demand.runtimes))
    return Lack::kRuntime;
  if (node.LacksAccount(demand.account)) return Lack::kAccount;
  if (gpus > 0 && CountGpusWithRoom(demand, node, resources) < gpus) {
    const bool is_choosy =
        !demand.gpu_model.empty() || demand.gpu_memory_bytes > 0;
    return is_choosy && std::ranges::none_of(
                            node.info.gpus,
                            [&](const Gpu& gpu) { return Suits(demand, gpu); })
               ? Lack::kGpuKind
               : Lack::kGpus;
  }
  if (resources.millicpus < LeastMillicpus(demand, gpus, node.info))
    return Lack::kCpus;
  if (resources.memory_bytes < demand.memory_bytes) return Lack::kMemory;
  int64_t uncached_bytes = 0;
  for (const auto& [digest, bytes] : demand.inputs) {
    if (!node.health.cached_inputs.contains(digest)) uncached_bytes += bytes;
  }
  return uncached_bytes > node.health.disk_room_bytes ? Lack::kDisk
                                                      : Lack::kNothing;
}

int MostGpus(const Demand& demand, const Node& node,
             const Resources& resources) {
  int gpus = std::min(demand.gpus, CountGpusWithRoom(demand, node, resources));
  while (gpus > 0 && !Fits(demand, gpus, node, resources)) --gpus;
  return gpus;
}

std::vector<std::vector<int>> Splits(const Demand& demand,
                                     std::vector<int> most_gpus) {
  if (!HasFlexibleNodeCount(demand))
    return {EvenSplit(demand.gpus, std::max(demand.nodes, 1))};
  std::ranges::sort(most_gpus, std::greater());
  std::vector<int> greedy;
  int missing = demand.gpus;
  for (size_t next = 0; missing > 0; ++next) {
    if (next == most_gpus.size() || most_gpus[next] == 0) return {};
    missing -= greedy.emplace_back(std::min(most_gpus[next], missing));
  }
  std::vector<int> even =
      EvenSplit(demand.gpus, static_cast<int>(greedy.size()));
  if (even == greedy) return {even};
  return {even, greedy};
}

Resources LeastPart(const Demand& demand, int gpus, const Node& node,
                    const Resources& resources) {
  std::vector<int> places = GpusWithRoom(demand, node, resources);
  if (demand.gpu_share < kWholeGpu)
    std::ranges::stable_sort(places, {},
                             [&](int place) { return resources.gpus[place]; });
  return PartOn(demand, node, std::span(places).first(gpus));
}

std::vector<Resources> PossibleParts(const Demand& demand, int gpus,
                                     const Node& node,
                                     const Resources& resources) {
  if (demand.gpu_share == kWholeGpu)
    return {LeastPart(demand, gpus, node, resources)};
  std::map<int, int> place_by_resources;
  for (const int place : GpusWithRoom(demand, node, resources))
    place_by_resources.emplace(resources.gpus[place], place);
  std::vector<Resources> parts;
  parts.reserve(place_by_resources.size());
  for (const auto& [free, place] : place_by_resources)
    parts.push_back(PartOn(demand, node, {&place, 1}));
  return parts;
}

Resources LeastPartSparing(const Demand& demand, int gpus, const Node& node,
                           const Resources& resources,
                           const Resources& spared) {
  std::vector<int> places = GpusWithRoom(demand, node, resources);
  std::ranges::stable_sort(places, {},
                           [&](int place) { return spared.gpus[place]; });
  return PartOn(demand, node, std::span(places).first(gpus));
}

void FinalizePlacement(const Demand& demand, const Resources& resources,
                       const Resources& free, TaskPlacement& placement) {
  const NodeInfo& info = placement.node->info;
  Resources& part = placement.part;
  if (const int gpus = part.WholeGpus(); gpus > 0)
    part = PartOn(
        demand, *placement.node,
        ChooseNeighbours(
            info.gpus, GpusWithRoom(demand, *placement.node, resources), gpus));
  // No more than its part of what is left, so that the other GPUs get theirs.
  const auto share = [&](int64_t all, int64_t left, int64_t most) {
    return std::min(
        {ShareOf(all, part.Milligpus(), std::ssize(info.gpus) * kWholeGpu),
         ShareOf(left, part.Milligpus(), free.Milligpus()), most});
  };
  if (demand.millicpus == 0)
    part.millicpus =
        std::max(part.millicpus,
                 share(info.millicpus, free.millicpus, resources.millicpus));
  if (demand.memory_bytes == 0)
    part.memory_bytes =
        share(info.memory_bytes, free.memory_bytes, resources.memory_bytes);
}

TaskAllocation AllocationFor(const Demand& demand,
                             const TaskPlacement& placement) {
  TaskAllocation allocation = {.node = placement.node->info.name,
                               .millicpus = placement.part.millicpus,
                               .memory_bytes = placement.part.memory_bytes,
                               .gpu_share = demand.gpu_share};
  for (size_t place = 0; place < placement.part.gpus.size(); ++place) {
    if (placement.part.gpus[place] > 0)
      allocation.gpus.push_back(placement.node->info.gpus[place]);
  }
  allocation.processes =
      demand.mpi
          ? 1
          : demand.ProcessesFor(static_cast<int>(allocation.gpus.size()));
  return allocation;
}

}  // namespace muster::scheduler
