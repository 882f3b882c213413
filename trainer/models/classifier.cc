#include "trainer/models/classifier.h"

#include "trainer/seeds.h"
#include "trainer/text.h"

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

std::string Classifier::Checksum() const {
  uint64_t checksum = HashOf("");
  for (const at::Tensor& parameter : parameters()) {
    std::string bytes;
    AppendValues(parameter, bytes);
    checksum = HashOf(bytes, checksum);
  }
  return Concat(std::hex, checksum);
}

}  // namespace muster::trainer
