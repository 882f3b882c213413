#ifndef MUSTER_TRAINER_MODELS_CLASSIFIER_H_
#define MUSTER_TRAINER_MODELS_CLASSIFIER_H_

#include <torch/nn/module.h>

#include <string>

#include "trainer/export/safetensors.h"

namespace muster::trainer {

class Classifier : public torch::nn::Module {
 public:
  // From a Batch's inputs to a row of logits for each.
  virtual at::Tensor Forward(const at::Tensor& inputs) = 0;

  // For model.safetensors. A checkpoint is refused if `model` differs.
  virtual Metadata metadata() const { return {{"model", "custom"}}; }
  // The bytes of model.onnx, or none for no such file.
  virtual std::string Onnx() const { return ""; }

  // These share their memory with the model.
  NamedTensors TrainedTensors() const;
  NamedTensors AllTensors() const;

  // Of the parameters, to compare between ranks.
  std::string Checksum() const;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_MODELS_CLASSIFIER_H_
