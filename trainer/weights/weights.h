// Starts a built-in model from a file. Errors are InputError, and name the
// file.

#ifndef MUSTER_TRAINER_WEIGHTS_WEIGHTS_H_
#define MUSTER_TRAINER_WEIGHTS_WEIGHTS_H_

#include <filesystem>
#include <optional>
#include <string>

#include "trainer/models/network.h"

namespace muster::trainer {

struct Weights {
  std::filesystem::path path;
  NamedTensors tensors;
  std::optional<ModelSpec> spec;  // If muster-train wrote them.
};

// Safetensors, or a state dict of torch.save, whose code is never run. A folder
// stands for its model.safetensors, or for its only file.
Weights ReadWeights(const std::filesystem::path& path);

// The name of the model that they seem to be of.
std::string ModelOf(const Weights& weights);

// All of the body must be there, and fit. Returns whether the head did too;
// otherwise the network keeps its own.
bool LoadWeights(const Weights& weights, Network& network);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_WEIGHTS_WEIGHTS_H_
