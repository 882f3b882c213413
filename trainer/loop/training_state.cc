#include "trainer/loop/training_state.h"

#include <ATen/ATen.h>

namespace muster::trainer {

TrainingState::TrainingState(const Classifier& model,
                             const Optimizer& optimizer, bool keeps_best)
    : model_(model.AllTensors()), tensors_(optimizer.state()) {
  for (const auto& [name, tensor] : model_) {
    tensors_["model." + name] = tensor;
    if (keeps_best) tensors_["best." + name] = at::zeros_like(tensor);
  }
  const auto add = [&]<typename Number>(const std::string& name,
                                        Number& number) {
    tensors_["run." + name] =
        at::from_blob(&number, {1}, c10::CppTypeToScalarType<Number>::value);
  };
  add("batch", batch);
  add("seed", seed);
  add("images", images);
  add("total_steps", total_steps);
  add("epochs_done", epochs_done);
  add("images_into_epoch", images_into_epoch);
  add("best_epoch", best_epoch);
  add("best_accuracy", best_accuracy_);
  add("best_loss", best_loss_);
  add("seconds", seconds);
  add("images_timed", images_timed);
  add("step_seconds", step_seconds);
  add("input_seconds", input_seconds);
  add("communication_seconds", communication_seconds);
}

bool TrainingState::IsBest(const Scores& scores) const {
  return best_epoch == 0 || scores.accuracy > best_accuracy_ ||
         (scores.accuracy == best_accuracy_ && scores.loss < best_loss_);
}

void TrainingState::KeepAsBest(int64_t epoch, const Scores& scores) {
  best_epoch = epoch;
  best_accuracy_ = scores.accuracy;
  best_loss_ = std::min(scores.loss, 1e30);  // A checkpoint must be finite.
  for (const auto& [name, tensor] : model_)
    tensors_.at("best." + name).copy_(tensor);
}

void TrainingState::RestoreBest() const {
  for (const auto& [name, tensor] : model_)
    tensor.copy_(tensors_.at("best." + name));
}

}  // namespace muster::trainer
