#ifndef MUSTER_TRAINER_LOOP_STEPPER_H_
#define MUSTER_TRAINER_LOOP_STEPPER_H_

#include <cstdint>
#include <functional>

#include "trainer/data/dataset.h"
#include "trainer/loop/data_parallel.h"
#include "trainer/loop/optimizer.h"
#include "trainer/models/classifier.h"

namespace muster::trainer {

[[noreturn]] void RefuseCudaGraph(const Group& group);

// Takes one step at a time: forward, backward and update.
class Stepper {
 public:
  // All four must outlive it, and the model be on the group's device.
  Stepper(Classifier& model, Optimizer& optimizer, const Recipe& recipe,
          const Group& group);

  // `share` is this rank's part of a batch of `batch_size`. Returns the sum of
  // its losses, on the device, which is good until the next step.
  at::Tensor Step(const Batch& share, int64_t batch_size, uint64_t seed);

  std::chrono::nanoseconds communication() const {
    return parallel_.communication();
  }

 private:
  at::Tensor Compute(const Batch& share, int64_t batch_size);
  at::Tensor LossSum(const at::Tensor& inputs, const at::Tensor& labels);
  void Record(const Batch& share);

  Classifier& model_;
  Optimizer& optimizer_;
  const Recipe& recipe_;
  const Group& group_;
  DataParallel parallel_;
  // A CUDA graph, and the tensors that it reads and writes.
  std::function<void()> replay_;
  Batch recorded_batch_;
  at::Tensor recorded_loss_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_LOOP_STEPPER_H_
