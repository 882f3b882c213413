#include "trainer/weights/state_dict.h"

#include <ATen/ops/empty.h>
#include <caffe2/serialize/inline_container.h>

#include <cstring>
#include <sstream>

#include "trainer/error.h"
#include "trainer/weights/pickle.h"

namespace muster::trainer {
namespace {

constexpr std::string_view kZipStart = "PK\3\4";

const Pickled& ItemOf(const Pickled& tuple, size_t index) {
  if (index >= tuple.items.size()) throw InputError("it is damaged");
  return *tuple.items[index];
}

std::vector<int64_t> IntegersIn(const Pickled& tuple) {
  if (tuple.items.size() > 8) throw InputError("it is damaged");
  std::vector<int64_t> integers;
  integers.reserve(tuple.items.size());
  for (const Pickled* item : tuple.items) integers.push_back(item->integer);
  return integers;
}

at::ScalarType TypeOfStorage(const std::string& name) {
  for (const at::ScalarType type :
       {at::kFloat, at::kDouble, at::kHalf, at::kBFloat16, at::kLong, at::kInt,
        at::kByte, at::kBool}) {
    if (name.ends_with(Concat(".", type, "Storage"))) return type;
  }
  throw InputError("it holds a " + name + "; save the weights as float32");
}

// The arguments of _rebuild_tensor: the storage, an offset, sizes and strides.
// Null for any other value.
const Pickled* TensorIn(const Pickled& value) {
  const bool parameter =
      value.kind == Pickled::kCall &&
      value.text.starts_with("torch._utils._rebuild_parameter");
  const Pickled& call = parameter ? ItemOf(ItemOf(value, 0), 0) : value;
  return call.kind == Pickled::kCall &&
                 call.text.starts_with("torch._utils._rebuild_tensor")
             ? &ItemOf(call, 0)
             : nullptr;
}

const Pickled* WeightsIn(const Pickled& root) {
  for (const char* usual : {"state_dict", "model_state_dict", "model", "net"}) {
    for (const auto& [key, value] : root.entries) {
      if (key->text == usual && !value->entries.empty()) return value;
    }
  }
  return &root;
}

// The values that tensors are views of, by key.
using Storages = std::map<std::string, at::Tensor>;

at::Tensor CopyOf(const void* data, size_t bytes, at::ScalarType type) {
  at::Tensor values =
      at::empty({static_cast<int64_t>(bytes / c10::elementSize(type))}, type);
  if (values.numel() > 0) std::memcpy(values.data_ptr(), data, values.nbytes());
  return values;
}

// A storage's id is ("storage", its class, its key, its device, its length).
std::map<std::string, at::ScalarType> StorageTypes(const PickleReader& reader) {
  std::map<std::string, at::ScalarType> types;
  for (const Pickled& value : reader.values()) {
    if (value.kind == Pickled::kStored)
      types[ItemOf(ItemOf(value, 0), 2).text] =
          TypeOfStorage(ItemOf(ItemOf(value, 0), 1).text);
  }
  return types;
}

NamedTensors TensorsIn(const Pickled& root, const Storages& storages) {
  NamedTensors tensors;
  for (const auto& [key, value] : WeightsIn(root)->entries) {
    const Pickled* tensor = TensorIn(*value);
    if (tensor == nullptr) continue;
    const at::Tensor& storage =
        storages.at(ItemOf(ItemOf(ItemOf(*tensor, 0), 0), 2).text);
    tensors[key->text] = storage.as_strided(IntegersIn(ItemOf(*tensor, 2)),
                                            IntegersIn(ItemOf(*tensor, 3)),
                                            ItemOf(*tensor, 1).integer);
  }
  if (tensors.empty())
    throw InputError(
        "it holds no dict of tensors; make one with "
        "torch.save(model.state_dict(), FILE)");
  return tensors;
}

NamedTensors ReadZipFormat(std::string file) {
  size_t bytes_left = file.size();
  std::istringstream stream(std::move(file));
  caffe2::serialize::PyTorchStreamReader archive(&stream);
  const auto read = [&](const std::string& name) {
    // torch.save does not compress, so more than this would be a trap.
    if (archive.getRecordSize(name) > bytes_left)
      throw InputError("it is compressed; save it again with torch.save");
    bytes_left -= archive.getRecordSize(name);
    return archive.getRecord(name);
  };
  const auto [pickle, pickle_bytes] = read("data.pkl");
  PickleReader reader({static_cast<const char*>(pickle.get()), pickle_bytes});
  const Pickled& root = reader.Read();
  Storages storages;
  for (const auto& [key, type] : StorageTypes(reader)) {
    const auto [data, bytes] = read("data/" + key);
    storages[key] = CopyOf(data.get(), bytes, type);
  }
  return TensorsIn(root, storages);
}

// Before PyTorch 1.6: three pickles about the format, the value, the storages'
// keys, and then each storage's length and bytes.
NamedTensors ReadOldFormat(std::string_view file) {
  PickleReader reader(file);
  for (int i = 0; i < 3; ++i) reader.Read();
  const Pickled& root = reader.Read();
  const std::map<std::string, at::ScalarType> types = StorageTypes(reader);
  Storages storages;
  for (const Pickled* key : reader.Read().items) {
    const at::ScalarType type = types.at(key->text);
    const std::string_view bytes =
        reader.Take(reader.TakeNumber(8) * c10::elementSize(type));
    storages[key->text] = CopyOf(bytes.data(), bytes.size(), type);
  }
  return TensorsIn(root, storages);
}

}  // namespace

bool IsTorchFile(std::string_view file) {
  // The old format begins with a pickle of this number.
  return file.starts_with(kZipStart) ||
         file.substr(0, 32).find("\x8a\x0a\x6c\xfc\x9c\x46") !=
             std::string_view::npos;
}

NamedTensors ReadStateDict(std::string file) {
  try {
    return file.starts_with(kZipStart) ? ReadZipFormat(std::move(file))
                                       : ReadOldFormat(file);
  } catch (const c10::Error&) {
    throw InputError("it is damaged or cut short");
  } catch (const std::out_of_range&) {
    throw InputError("it is damaged");
  }
}

}  // namespace muster::trainer
