#ifndef MUSTER_TRAINER_EXPORT_ONNX_H_
#define MUSTER_TRAINER_EXPORT_ONNX_H_

#include <string>

#include "trainer/export/safetensors.h"
#include "trainer/models/model_spec.h"

namespace muster::trainer {

// The bytes of an ONNX file, with the input `image` and the output `logits`,
// for any number of images.
std::string EncodeOnnx(const ModelSpec& spec, const NamedTensors& tensors);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_EXPORT_ONNX_H_
