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

}  // namespace

// The header's length in 8 bytes, the header as JSON, and the tensors' bytes.
std::string EncodeSafetensors(
    const std::map<std::string, at::Tensor>& tensors,
    const std::map<std::string, std::string>& metadata) {
  JsonMembers notes;
  for (const auto& [name, value] : metadata)
    notes.emplace_back(name, JsonString(value));
  JsonMembers entries = {{"__metadata__", JsonObject(notes)}};
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    const at::Tensor values = tensor.detach().cpu().contiguous();
    std::vector<std::string> shape;
    for (const int64_t size : values.sizes())
      shape.push_back(std::to_string(size));
    entries.emplace_back(
        name,
        JsonObject(
            {{"dtype", JsonString(TypeName(values.scalar_type()))},
             {"shape", JsonArray(shape)},
             {"data_offsets",
              JsonArray({std::to_string(data.size()),
                         std::to_string(data.size() + values.nbytes())})}}));
    data.append(static_cast<const char*>(values.data_ptr()), values.nbytes());
  }
  std::string header = JsonObject(entries);
  header.resize((header.size() + 7) / 8 * 8,
                ' ');  // So that the data is aligned.
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) +
         header + data;
}

}  // namespace muster::trainer
