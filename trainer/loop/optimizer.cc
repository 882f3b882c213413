#include "trainer/loop/optimizer.h"

namespace muster::trainer {
namespace {

constexpr double kMomentum = 0.9;
constexpr double kWeightDecay = 1e-4;

}  // namespace

Optimizer::Optimizer(const NamedTensors& parameters) : parameters_(parameters) {
  for (const auto& [name, parameter] : parameters)
    velocities_[name] = parameter.detach().clone().zero_();
}

void Optimizer::Step(double learning_rate) {
  for (const auto& [name, parameter] : parameters_) {
    const at::Tensor weights = parameter.detach();
    // The gradient is made anew in each step, so it can be worked on in place.
    const at::Tensor& slope = parameter.grad().add_(weights, kWeightDecay);
    const at::Tensor& velocity =
        velocities_.at(name).mul_(kMomentum).add_(slope);
    weights.add_(slope.add_(velocity, kMomentum), -learning_rate);
  }
}

}  // namespace muster::trainer
