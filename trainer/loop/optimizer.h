#ifndef MUSTER_TRAINER_LOOP_OPTIMIZER_H_
#define MUSTER_TRAINER_LOOP_OPTIMIZER_H_

#include <vector>

#include "trainer/export/safetensors.h"
#include "trainer/loop/recipe.h"

namespace muster::trainer {

// SGD with Nesterov momentum, or AdamW, as one fused pass over the weights. Its
// whole state is plain tensors that exist from the start, so a checkpoint can
// fill them.
class Optimizer {
 public:
  Optimizer(const NamedTensors& parameters, const Recipe& recipe);

  void SetLearningRate(double learning_rate);
  // Clips the gradients first, if the recipe says so.
  void Step();

  // Such as "velocity.fc.weight".
  const NamedTensors& state() const { return state_; }

 private:
  const NamedTensors parameters_;
  const Recipe recipe_;
  NamedTensors state_;
  std::vector<at::Tensor> weights_;
  std::vector<at::Tensor> velocities_;
  std::vector<at::Tensor> squares_;
  std::vector<at::Tensor> steps_;
  at::Tensor learning_rate_;  // On the device, where a CUDA graph can read it.
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_LOOP_OPTIMIZER_H_
