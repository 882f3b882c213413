#ifndef MUSTER_TRAINER_EXPORT_SAFETENSORS_H_
#define MUSTER_TRAINER_EXPORT_SAFETENSORS_H_

#include <ATen/core/Tensor.h>

#include <map>
#include <string>

namespace muster::trainer {

// The bytes of a safetensors file. They depend on nothing but the arguments.
std::string EncodeSafetensors(
    const std::map<std::string, at::Tensor>& tensors,
    const std::map<std::string, std::string>& metadata);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_EXPORT_SAFETENSORS_H_
