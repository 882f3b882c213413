#ifndef MUSTER_TRAINER_LOOP_DATA_PARALLEL_H_
#define MUSTER_TRAINER_LOOP_DATA_PARALLEL_H_

#include <ATen/core/Tensor.h>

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
  // Every parameter must get a gradient in every step.
  DataParallel(const std::vector<at::Tensor>& parameters, const Group& group);

  // Call before the forward pass. It clears the gradients, which an optimiser's
  // zero_grad cannot do, since they are views of the buckets.
  void BeginStep();
  // In place of loss.backward().
  void Backward(const at::Tensor& loss);

 private:
  std::vector<at::Tensor> parameters_;
  std::shared_ptr<c10d::Reducer> reducer_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_LOOP_DATA_PARALLEL_H_
