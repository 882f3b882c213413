// Each built-in model as a list of layers. Training and the ONNX file both
// follow it, so they cannot drift apart.

#ifndef MUSTER_TRAINER_MODELS_ARCHITECTURE_H_
#define MUSTER_TRAINER_MODELS_ARCHITECTURE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "trainer/models/model_spec.h"

namespace muster::trainer {

inline constexpr double kBatchNormEpsilon = 1e-5;

struct Layer {
  enum Kind : uint8_t {
    kConvolution,
    kPooledConvolution,  // Without padding or stride, then 2x2 pooling and a
                         // ReLU.
    kBatchNorm,
    kRelu,
    kMaxPool,
    kMeanOverImage,  // To one value for each channel.
    kFlatten,
    kDropout,
    kLinear,
    kFork,  // The shortcut begins here.
    kJoin,  // The shortcut is added.
  };

  Kind kind;
  std::string name;  // What the names of its tensors begin with.
  int64_t inputs = 0;
  int64_t outputs = 0;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  bool bias = true;
  double dropout = 0;
  bool on_shortcut = false;
};

// The last is the head: a linear layer with an output for each class. Throws
// InputError for an unknown name.
std::vector<Layer> LayersOf(const ModelSpec& spec);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_MODELS_ARCHITECTURE_H_
