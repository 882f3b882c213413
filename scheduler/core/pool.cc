#include "scheduler/core/pool.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/job_bounds.h"

namespace muster::scheduler {
namespace {

constexpr absl::Duration kFirstPoolBackoff = absl::Seconds(2);
constexpr absl::Duration kLongestPoolBackoff = absl::Minutes(10);

NodeInfo NodeInfoAsSet(const PoolSettings& pool) {
  NodeInfo info = {
      .millicpus =
          pool.millicpus > 0 ? pool.millicpus : int64_t{1000} * kAmpleCpus,
      .memory_bytes =
          pool.memory_bytes > 0 ? pool.memory_bytes : kAmpleMemoryBytes,
      .runtimes = {kImageRuntime, kCondaRuntime, kUvRuntime, kPixiRuntime,
                   kTrainerRuntime, kGpuTrainerRuntime}};
  for (int index = 0; index < pool.gpus; ++index)
    info.gpus.push_back({.index = index,
                         .model = pool.gpu_model,
                         .memory_bytes = pool.gpu_memory_bytes});
  return info;
}

}  // namespace

absl::Duration PoolRecord::Backoff() const {
  if (failures == 0) return absl::ZeroDuration();
  return std::min(kFirstPoolBackoff * (1 << std::min(failures - 1, 20)),
                  kLongestPoolBackoff);
}

Labels Pool::AllLabels() const {
  Labels all = labels;
  all.emplace(kPoolLabel, name);
  return all;
}

int Pool::NumberOf(std::string_view node) const {
  int number = 0;
  return absl::SimpleAtoi(node.substr(node.rfind('-') + 1), &number) &&
                 node == absl::StrCat(name, "-", number)
             ? number
             : 0;
}

Slot Pool::MakeSlot(int number) const {
  Slot slot;
  slot.is_slot = true;
  slot.pool = this;
  slot.info = seen ? *seen : NodeInfoAsSet(*this);
  slot.info.name = absl::StrCat(name, "-", number);
  slot.labels = AllLabels();
  slot.usable = {.millicpus = slot.info.millicpus,
                 .memory_bytes = slot.info.memory_bytes};
  slot.usable.gpus.assign(slot.info.gpus.size(), kWholeGpu);
  slot.free = slot.usable;
  return slot;
}

NodeInfo ShapeOf(NodeInfo info) {
  info.name.clear();
  info.agent_id.clear();
  info.address.clear();
  info.labels.clear();
  for (Gpu& gpu : info.gpus) gpu.uuid.clear();
  return info;
}

double PartOfPrice(const NodeInfo& info, bool exclusive, int64_t milligpus,
                   int64_t millicpus) {
  const int64_t held = milligpus > 0 ? milligpus : millicpus;
  const int64_t whole =
      milligpus > 0 ? std::ssize(info.gpus) * kWholeGpu : info.millicpus;
  return exclusive || held >= whole
             ? 1
             : static_cast<double>(held) / static_cast<double>(whole);
}

}  // namespace muster::scheduler
