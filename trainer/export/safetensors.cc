#include "trainer/export/safetensors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <fstream>

#include "trainer/export/json.h"

namespace muster::trainer {
namespace {

static_assert(std::endian::native == std::endian::little,
              "safetensors is little-endian");

constexpr std::array<std::pair<const char*, at::ScalarType>, 10> kTypeNames = {
    {{"F32", at::kFloat},
     {"F64", at::kDouble},
     {"F16", at::kHalf},
     {"BF16", at::kBFloat16},
     {"I64", at::kLong},
     {"I32", at::kInt},
     {"I16", at::kShort},
     {"I8", at::kChar},
     {"U8", at::kByte},
     {"BOOL", at::kBool}}};

const char* TypeName(at::ScalarType type) {
  for (const auto& [name, known] : kTypeNames) {
    if (known == type) return name;
  }
  TORCH_CHECK(false, "cannot save tensors of ", type);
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

bool AreFinite(const NamedTensors& tensors) {
  return std::ranges::all_of(tensors, [](const auto& named) {
    const at::Tensor& tensor = named.second;
    return !tensor.is_floating_point() ||
           std::isfinite(tensor.detach().sum().item<double>());
  });
}

void AppendValues(const at::Tensor& tensor, std::string& bytes) {
  const at::Tensor values = tensor.detach().cpu().contiguous();
  bytes.append(static_cast<const char*>(values.data_ptr()), values.nbytes());
}

std::optional<at::ScalarType> SafetensorsType(std::string_view name) {
  for (const auto& [known, type] : kTypeNames) {
    if (known == name) return type;
  }
  return std::nullopt;
}

std::string EncodeSafetensors(const NamedTensors& tensors,
                              const Metadata& metadata) {
  std::string bytes = EncodeHeader(tensors, metadata);
  bytes.reserve(bytes.size() + DataBytes(tensors));
  for (const auto& [name, tensor] : tensors) AppendValues(tensor, bytes);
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

std::optional<int64_t> ReadSavedInteger(const std::filesystem::path& path,
                                        const std::string& name) {
  constexpr uint32_t kLongestHeader = 64 << 20;
  std::ifstream file(path, std::ios::binary);
  uint64_t length = 0;
  file.read(reinterpret_cast<char*>(&length), sizeof(length));
  std::string header(std::min<uint64_t>(length, kLongestHeader), '\0');
  file.read(header.data(), std::ssize(header));
  const size_t offsets = header.find(
      '[', header.find("data_offsets", header.find(JsonString(name))));
  if (offsets == std::string::npos) return std::nullopt;
  file.seekg(std::strtoll(&header[offsets + 1], nullptr, 10), std::ios::cur);
  int64_t value = 0;
  file.read(reinterpret_cast<char*>(&value), sizeof(value));
  return file ? std::optional(value) : std::nullopt;
}

}  // namespace muster::trainer
