#ifndef MUSTER_TRAINER_MODELS_MODELS_H_
#define MUSTER_TRAINER_MODELS_MODELS_H_

#include <torch/nn/module.h>

#include <cstdint>
#include <memory>
#include <string>

#include "trainer/export/safetensors.h"
#include "trainer/models/model_spec.h"

namespace muster::trainer {

class Classifier : public torch::nn::Module {
 public:
  // From a Batch's images to a row of logits for each.
  virtual at::Tensor Forward(const at::Tensor& images) = 0;
};

// "mlp" or "cnn", on the CPU, with first weights that depend on the seed alone.
std::shared_ptr<Classifier> MakeModel(const std::string& name,
                                      const ModelSpec& spec, uint64_t seed);

// They share their memory with the model's.
NamedTensors ParametersOf(const Classifier& model);
NamedTensors ParametersAndBuffersOf(const Classifier& model);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_MODELS_MODELS_H_
