#ifndef MUSTER_SCHEDULER_CORE_RESOURCES_H_
#define MUSTER_SCHEDULER_CORE_RESOURCES_H_

#include <algorithm>
#include <cstdint>
#include <functional>

#include "absl/container/inlined_vector.h"
#include "scheduler/core/job_spec.h"

namespace muster::scheduler {

// An amount of one node's resources: what is free, or what a task holds.
struct Resources {
  int Milligpus() const {
    int sum = 0;
    for (const int share : gpus) sum += share;
    return sum;
  }
  int WholeGpus() const {
    return static_cast<int>(std::ranges::count(gpus, kWholeGpu));
  }
  bool Holds(const Resources& other) const {
    return millicpus >= other.millicpus && memory_bytes >= other.memory_bytes &&
           std::ranges::equal(gpus, other.gpus, std::ranges::greater_equal());
  }

  Resources& operator+=(const Resources& other) {
    return Merge(other, std::plus());
  }
  Resources& operator-=(const Resources& other) {
    return Merge(other, std::minus());
  }
  // Keeps what both have.
  Resources& operator&=(const Resources& other) {
    return Merge(other, std::ranges::min);
  }
  bool operator==(const Resources&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Resources& resources) {
    return Hash::combine(std::move(hash), resources.gpus, resources.millicpus,
                         resources.memory_bytes);
  }

  // Thousandths of each GPU, in the order of NodeInfo::gpus.
  absl::InlinedVector<int16_t, 8> gpus;
  int64_t millicpus = 0;
  int64_t memory_bytes = 0;

 private:
  template <typename Operation>
  Resources& Merge(const Resources& other, const Operation& operation) {
    gpus.resize(other.gpus.size());
    for (size_t i = 0; i < gpus.size(); ++i)
      gpus[i] = operation(gpus[i], other.gpus[i]);
    millicpus = operation(millicpus, other.millicpus);
    memory_bytes = operation(memory_bytes, other.memory_bytes);
    return *this;
  }
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_RESOURCES_H_
