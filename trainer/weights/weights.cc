#include "trainer/weights/weights.h"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <cmath>

#include "trainer/error.h"
#include "trainer/files.h"
#include "trainer/weights/safetensors_header.h"
#include "trainer/weights/state_dict.h"

namespace muster::trainer {
namespace {

std::filesystem::path WeightsFileAt(const std::filesystem::path& path) {
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) return path;
  const std::vector<std::filesystem::path> files(
      std::filesystem::directory_iterator(path, error), {});
  return files.size() == 1 ? files.front() : path / "model.safetensors";
}

at::Tensor TensorOf(const SafetensorsHeader::Entry& entry) {
  const std::optional<at::ScalarType> type = SafetensorsType(entry.type);
  if (!type)
    throw InputError(Concat(entry.name, " is of type ", entry.type,
                            "; save the weights as float32"));
  auto bytes = static_cast<double>(c10::elementSize(*type));
  for (const int64_t size : entry.shape)
    bytes *= size < 0 ? NAN : static_cast<double>(size);
  if (bytes != static_cast<double>(entry.bytes.size()))
    throw InputError("its header is damaged");
  at::Tensor tensor = at::empty(entry.shape, *type);
  entry.bytes.copy(static_cast<char*>(tensor.data_ptr()), entry.bytes.size());
  return tensor;
}

// Wrappers such as DistributedDataParallel put their own before each name.
NamedTensors WithoutWrappers(NamedTensors tensors) {
  const auto first =
      std::ranges::min_element(tensors, {}, [](const auto& named) {
        return named.first.ends_with(".conv1.weight") ||
                       named.first == "conv1.weight"
                   ? named.first.size()
                   : SIZE_MAX;
      });
  if (first == tensors.end() || !first->first.ends_with(".conv1.weight"))
    return tensors;
  const std::string prefix =
      first->first.substr(0, first->first.rfind("conv1."));
  NamedTensors bare;
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with(prefix)) bare[name.substr(prefix.size())] = tensor;
  }
  return bare;
}

}  // namespace

Weights ReadWeights(const std::filesystem::path& path) {
  Weights weights = {WeightsFileAt(path)};
  std::string file =
      ReadWholeFile(weights.path, "the weights " + weights.path.native());
  try {
    if (IsTorchFile(file)) {
      weights.tensors = ReadStateDict(std::move(file));
    } else if (file.size() > 8 && file[8] == '{') {
      const SafetensorsHeader header = ReadSafetensorsHeader(file);
      weights.spec = header.spec;
      for (const SafetensorsHeader::Entry& entry : header.entries)
        weights.tensors[entry.name] = TensorOf(entry);
    } else {
      throw InputError(
          "it is neither safetensors nor a file of torch.save; name such a "
          "file, like results/model.safetensors");
    }
  } catch (const InputError& error) {
    throw InputError(Concat("cannot use the weights ", weights.path.native(),
                            ": ", error.what()));
  }
  weights.tensors = WithoutWrappers(std::move(weights.tensors));
  return weights;
}

std::string ModelOf(const Weights& weights) {
  if (weights.spec) return weights.spec->name;
  if (weights.tensors.contains("layer1.0.conv3.weight")) return "resnet50";
  return weights.tensors.contains("layer1.2.conv1.weight") ? "resnet34"
                                                           : "resnet18";
}

bool LoadWeights(const Weights& weights, Network& network) {
  const auto misfit = [&](const std::string& cause) {
    return InputError(Concat(
        "the weights ", weights.path.native(), " do not fit ",
        network.spec().name, ": ", cause,
        "; only those of torchvision's resnet18, resnet34 and resnet50, and "
        "muster-train's own, can be used, each for its own --model"));
  };
  const auto in_head = [&](const std::string& name) {
    return name.starts_with(network.head() + ".");
  };
  const NamedTensors own = network.AllTensors();
  for (const auto& [name, tensor] : weights.tensors) {
    if (!in_head(name) && !own.contains(name))
      throw misfit("the model has no place for " + name);
  }
  const auto head = weights.tensors.find(network.head() + ".weight");
  const bool head_fits =
      head != weights.tensors.end() &&
      head->second.sizes() == own.at(head->first).sizes() &&
      (!weights.spec || weights.spec->classes == network.spec().classes);
  for (const auto& [name, tensor] : own) {
    const auto found = weights.tensors.find(name);
    if (in_head(name) ? !head_fits
                      : found == weights.tensors.end() &&
                            name.ends_with("num_batches_tracked"))
      continue;
    if (found == weights.tensors.end()) throw misfit("they lack " + name);
    at::Tensor values = found->second;
    // A grey pixel is an RGB one with three equal values.
    if (name == "conv1.weight" && values.dim() == 4 && tensor.size(1) == 1)
      values = values.sum(1, /*keepdim=*/true);
    if (values.sizes() != tensor.sizes())
      throw misfit(Concat(name, " has the shape ", values.sizes(),
                          " instead of ", tensor.sizes()));
    tensor.copy_(values);
  }
  return head_fits;
}

}  // namespace muster::trainer
