#include "trainer/loop/optimizer.h"

#include <ATen/ATen.h>

#include "trainer/error.h"

namespace muster::trainer {
namespace {

constexpr double kMomentum = 0.9;
constexpr double kSquareMomentum = 0.999;
constexpr double kAdamEpsilon = 1e-8;

}  // namespace

Optimizer::Optimizer(const NamedTensors& parameters, const Recipe& recipe)
    : parameters_(parameters), recipe_(recipe) {
  if (parameters.empty())
    throw InputError(
        "the model has no parameter to train; register them with "
        "register_module");
  learning_rate_ = at::zeros({}, parameters.begin()->second.device());
  for (const auto& [name, parameter] : parameters) {
    const at::Tensor& weights = weights_.emplace_back(parameter.detach());
    state_["velocity." + name] =
        velocities_.emplace_back(at::zeros_like(weights));
    if (recipe.optimizer != OptimizerKind::kAdamW) continue;
    state_["square." + name] = squares_.emplace_back(at::zeros_like(weights));
    state_["steps." + name] =
        steps_.emplace_back(at::zeros_like(learning_rate_));
  }
}

void Optimizer::SetLearningRate(double learning_rate) {
  learning_rate_.fill_(learning_rate);
}

void Optimizer::Step() {
  std::vector<at::Tensor> gradients;
  gradients.reserve(parameters_.size());
  for (const auto& [name, parameter] : parameters_) {
    if (!gradients.emplace_back(parameter.grad()).defined())
      throw InputError(
          Concat("the parameter ", name,
                 " has no part in the logits; remove or freeze it"));
  }
  std::optional<at::Tensor> divisor;
  if (recipe_.clip)
    divisor = (at::stack(at::_foreach_norm(gradients)).norm() / *recipe_.clip)
                  .clamp_min_(1);
  if (recipe_.optimizer == OptimizerKind::kSgd) {
    at::_fused_sgd_(weights_, gradients, velocities_, recipe_.weight_decay,
                    kMomentum, learning_rate_, /*dampening=*/0,
                    /*nesterov=*/true, /*maximize=*/false,
                    /*is_first_step=*/false, divisor);
    return;
  }
  at::_foreach_add_(steps_, 1);
  at::_fused_adamw_(weights_, gradients, velocities_, squares_, {}, steps_,
                    learning_rate_, kMomentum, kSquareMomentum,
                    recipe_.weight_decay, kAdamEpsilon, /*amsgrad=*/false,
                    /*maximize=*/false, divisor);
}

}  // namespace muster::trainer
