#ifndef MUSTER_TRAINER_EXPORT_SAFETENSORS_H_
#define MUSTER_TRAINER_EXPORT_SAFETENSORS_H_

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "trainer/models/model_spec.h"

namespace muster::trainer {

using NamedTensors = std::map<std::string, at::Tensor>;

bool AreFinite(const NamedTensors& tensors);
// The values' bytes, with the last index changing fastest.
void AppendValues(const at::Tensor& tensor, std::string& bytes);

// For a name such as "F32".
std::optional<at::ScalarType> SafetensorsType(std::string_view name);

// The bytes of a safetensors file. They depend on nothing but the arguments.
std::string EncodeSafetensors(const NamedTensors& tensors,
                              const Metadata& metadata);

// Fills the tensors from what EncodeSafetensors made of this metadata and of
// tensors with the same names, types and shapes. For any other bytes it returns
// false, and changes nothing.
bool DecodeSafetensors(std::string_view bytes, const NamedTensors& tensors,
                       const Metadata& metadata);

// The value of a tensor of one int64 in a file that EncodeSafetensors made,
// without the rest being known or read.
std::optional<int64_t> ReadSavedInteger(const std::filesystem::path& path,
                                        const std::string& name);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_EXPORT_SAFETENSORS_H_
