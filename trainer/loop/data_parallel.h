#ifndef MUSTER_TRAINER_LOOP_DATA_PARALLEL_H_
#define MUSTER_TRAINER_LOOP_DATA_PARALLEL_H_

#include <ATen/core/Tensor.h>

#include <chrono>
#include <memory>
#include <vector>

#include "trainer/collectives/group.h"

namespace c10d {
class Reducer;
}  // namespace c10d

namespace muster::trainer {

// Averages the parameters' gradients over the ranks. They are gathered in
// buckets, and each bucket is all-reduced as soon as the backward pass has
// filled it, while the pass goes on.
class DataParallel {
 public:
  // All ranks take rank 0's values. Every parameter must get a gradient in
  // every step.
  DataParallel(const std::vector<at::Tensor>& parameters, const Group& group);
  DataParallel(const DataParallel&) = delete;
  DataParallel& operator=(const DataParallel&) = delete;
  ~DataParallel();

  // Call before the forward pass. It clears the gradients, which an optimiser's
  // zero_grad cannot do, since they are views of the buckets.
  void BeginStep();
  // In place of the last loss.backward() of a step.
  void Backward(const at::Tensor& loss);

  // The time so far for which all-reduces held the backward pass up.
  std::chrono::nanoseconds communication() const { return communication_; }

 private:
  using Clock = std::chrono::steady_clock;

  void OnGradient();

  const std::vector<at::Tensor> parameters_;
  const Group& group_;
  std::shared_ptr<c10d::Reducer> reducer_;  // Null for a lone rank.
  std::vector<unsigned> hooks_;
  int64_t steps_ = 0;
  size_t gradients_awaited_ = 0;
  // When the last gradient came, less the group's `held_up` then.
  Clock::time_point computed_;
  std::chrono::nanoseconds communication_{};
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_LOOP_DATA_PARALLEL_H_
