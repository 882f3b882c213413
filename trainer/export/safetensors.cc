#include "trainer/export/safetensors.h"

#include <bit>

#include "trainer/export/json.h"

namespace muster::trainer {
namespace {

static_assert(std::endian::native == std::endian::little,
              "safetensors is little-endian");

const char* TypeName(at::ScalarType type) {
  switch (type) {
    case at::kFloat:
      return "F32";
    case at::kDouble:
      return "F64";
    case at::kHalf:
      return "F16";
    case at::kBFloat16:
      return "BF16";
    case at::kLong:
      return "I64";
    default:
      TORCH_CHECK(false, "cannot save tensors of ", type);
  }
}

size_t DataBytes(const NamedTensors& tensors) {
  size_t bytes = 0;
  for (const auto& [name, tensor] : tensors) bytes += tensor.nbytes();
  return bytes;
}

// The header's length in 8 bytes, and the header as JSON. The tensors' bytes
// follow.
std::string EncodeHeader(const NamedTensors& tensors,
                         const Metadata& metadata) {
  JsonMembers notes;
  for (const auto& [name, value] : metadata)
    notes.emplace_back(name, JsonString(value));
  JsonMembers entries = {{"__metadata__", JsonObject(notes)}};
  size_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    std::vector<std::string> shape;
    for (const int64_t size : tensor.sizes())
      shape.push_back(std::to_string(size));
    entries.emplace_back(
        name,
        JsonObject({{"dtype", JsonString(TypeName(tensor.scalar_type()))},
                    {"shape", JsonArray(shape)},
                    {"data_offsets",
                     JsonArray({std::to_string(offset),
                                std::to_string(offset + tensor.nbytes())})}}));
    offset += tensor.nbytes();
  }
  std::string header = JsonObject(entries);
  header.resize((header.size() + 7) / 8 * 8,
                ' ');  // So that the data is aligned.
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) +
         header;
}

}  // namespace

std::string EncodeSafetensors(const NamedTensors& tensors,
                              const Metadata& metadata) {
  std::string bytes = EncodeHeader(tensors, metadata);
  bytes.reserve(bytes.size() + DataBytes(tensors));
  for (const auto& [name, tensor] : tensors) {
    const at::Tensor values = tensor.detach().cpu().contiguous();
    bytes.append(static_cast<const char*>(values.data_ptr()), values.nbytes());
  }
  return bytes;
}

bool DecodeSafetensors(std::string_view bytes, const NamedTensors& tensors,
                       const Metadata& metadata) {
  const std::string header = EncodeHeader(tensors, metadata);
  if (!bytes.starts_with(header) ||
      bytes.size() != header.size() + DataBytes(tensors))
    return false;
  bytes.remove_prefix(header.size());
  for (const auto& [name, tensor] : tensors) {
    const at::Tensor values =
        tensor.new_empty(tensor.sizes(), tensor.options().device(at::kCPU));
    bytes.remove_prefix(
        bytes.copy(static_cast<char*>(values.data_ptr()), values.nbytes()));
    tensor.detach().copy_(values);
  }
  return true;
}

}  // namespace muster::trainer
