#include "trainer/models/classifier.h"

namespace muster::trainer {

NamedTensors Classifier::TrainedTensors() const {
  NamedTensors tensors;
  for (const auto& parameter : named_parameters()) {
    if (parameter->requires_grad()) tensors[parameter.key()] = *parameter;
  }
  return tensors;
}

NamedTensors Classifier::AllTensors() const {
  NamedTensors tensors;
  for (const auto& parameter : named_parameters())
    tensors[parameter.key()] = parameter->detach();
  for (const auto& buffer : named_buffers()) tensors[buffer.key()] = *buffer;
  return tensors;
}

}  // namespace muster::trainer
