#include "scheduler/core/pool.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/job_bounds.h"

namespace muster::scheduler {
namespace {

constexpr absl::Duration kFirstPoolBackoff = absl::Seconds(2);
constexpr absl::Duration kLongestPoolBackoff = absl::Minutes(10);

Machine MachineAsSet(const PoolSettings& pool) {
  Machine machine = {.millicpus = pool.millicpus > 0
                                      ? pool.millicpus
                                      : int64_t{1000} * kAmpleCpus,
                     .memory_bytes = pool.memory_bytes > 0 ? pool.memory_bytes
                                                           : kAmpleMemoryBytes,
                     .runtimes = {kImageRuntime, kCondaRuntime, kTrainerRuntime,
                                  kGpuTrainerRuntime}};
  for (int index = 0; index < pool.gpus; ++index)
    machine.gpus.push_back({.index = index,
                            .model = pool.gpu_model,
                            .memory_bytes = pool.gpu_memory_bytes});
  return machine;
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
  slot.machine = seen ? *seen : MachineAsSet(*this);
  slot.machine.name = absl::StrCat(name, "-", number);
  slot.labels = AllLabels();
  slot.usable = {.millicpus = slot.machine.millicpus,
                 .memory_bytes = slot.machine.memory_bytes};
  slot.usable.gpus.assign(slot.machine.gpus.size(), kWholeGpu);
  slot.free = slot.usable;
  return slot;
}

Machine ShapeOf(Machine machine) {
  machine.name.clear();
  machine.agent_id.clear();
  machine.address.clear();
  machine.labels.clear();
  for (Gpu& gpu : machine.gpus) gpu.uuid.clear();
  return machine;
}

double PartOfPrice(const Machine& machine, bool exclusive, int64_t milligpus,
                   int64_t millicpus) {
  const int64_t held = milligpus > 0 ? milligpus : millicpus;
  const int64_t whole =
      milligpus > 0 ? std::ssize(machine.gpus) * kWholeGpu : machine.millicpus;
  return exclusive || held >= whole
             ? 1
             : static_cast<double>(held) / static_cast<double>(whole);
}

}  // namespace muster::scheduler
