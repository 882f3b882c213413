#ifndef MUSTER_TRAINER_LOOP_OPTIMIZER_H_
#define MUSTER_TRAINER_LOOP_OPTIMIZER_H_

#include "trainer/export/safetensors.h"

namespace muster::trainer {

// SGD with Nesterov momentum and weight decay. Its whole state is plain tensors
// that exist from the start, so a checkpoint can fill them.
class Optimizer {
 public:
  explicit Optimizer(const NamedTensors& parameters);

  void Step(double learning_rate);

  // By their parameters' names.
  const NamedTensors& velocities() const { return velocities_; }

 private:
  NamedTensors parameters_;
  NamedTensors velocities_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_LOOP_OPTIMIZER_H_
