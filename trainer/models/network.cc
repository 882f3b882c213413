#include "trainer/models/network.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "trainer/export/onnx.h"
#include "trainer/models/fused.h"

namespace muster::trainer {
namespace {

constexpr double kBatchNormMomentum = 0.1;

// "layer1.0.conv1" is a module within a module within a module.
torch::nn::Module& ModuleAt(torch::nn::Module& root, const std::string& path) {
  torch::nn::Module* module = &root;
  std::istringstream names(path);
  for (std::string name; std::getline(names, name, '.');) {
    if (!module->named_children().contains(name))
      module->register_module(name, std::make_shared<torch::nn::Module>());
    module = module->named_children()[name].get();
  }
  return *module;
}

at::Tensor Convolve(const at::Tensor& x, const at::Tensor& weight,
                    const at::Tensor& bias, const Layer& layer) {
  // In bfloat16, oneDNN leaves a part of the weights' gradient unwritten when a
  // strided window reaches past a single row or column on both sides.
  const int64_t padding = layer.padding;
  if (x.is_cpu() && padding > 0 && layer.stride > 1 &&
      std::min(x.size(2), x.size(3)) <= padding)
    return at::conv2d(
        at::constant_pad_nd(x, {padding, padding, padding, padding}), weight,
        bias, layer.stride);
  return at::conv2d(x, weight, bias, layer.stride, padding);
}

}  // namespace

Network::Network(ModelSpec spec, uint64_t seed)
    : spec_(std::move(spec)), normalise_(spec_.mean, spec_.deviation) {
  at::manual_seed(seed);
  for (const Layer& layer : LayersOf(spec_)) {
    // A residual block begins by passing its input on, which trains faster.
    if (layer.kind == Layer::kJoin)
      std::find_if(stages_.rbegin(), stages_.rend(),
                   [](const Stage& stage) { return !stage.layer.on_shortcut; })
          ->weight.detach()
          .zero_();
    if (Stage& stage = stages_.emplace_back(layer); !layer.name.empty())
      AddTensors(stage);
  }
}

void Network::AddTensors(Stage& stage) {
  const Layer& layer = stage.layer;
  torch::nn::Module& module = ModuleAt(*this, layer.name);
  if (layer.kind == Layer::kBatchNorm) {
    stage.weight = module.register_parameter("weight", at::ones(layer.outputs));
    stage.bias = module.register_parameter("bias", at::zeros(layer.outputs));
    stage.running_mean =
        module.register_buffer("running_mean", at::zeros(layer.outputs));
    stage.running_variance =
        module.register_buffer("running_var", at::ones(layer.outputs));
    stage.batches_seen =
        module.register_buffer("num_batches_tracked", at::zeros({}, at::kLong));
    return;
  }
  // As PyTorch's layers begin.
  const double bound =
      1 / std::sqrt(layer.inputs * layer.kernel * layer.kernel);
  // Channels last is the faster layout, on CPUs and on GPUs.
  const at::Tensor weight =
      layer.kind == Layer::kLinear
          ? at::empty({layer.outputs, layer.inputs})
          : at::empty({layer.outputs, layer.inputs, layer.kernel, layer.kernel},
                      at::kFloat, at::MemoryFormat::ChannelsLast);
  stage.weight =
      module.register_parameter("weight", weight.uniform_(-bound, bound));
  if (layer.bias)
    stage.bias = module.register_parameter(
        "bias", at::empty(layer.outputs).uniform_(-bound, bound));
}

at::Tensor Network::Forward(const at::Tensor& inputs) {
  at::Tensor x = normalise_(inputs);
  at::Tensor shortcut;
  for (const Stage& stage : stages_) {
    if (stage.layer.kind == Layer::kFork) {
      shortcut = x;
    } else if (stage.layer.kind == Layer::kJoin) {
      x.add_(std::exchange(shortcut, {}));
    } else {
      at::Tensor& track = stage.layer.on_shortcut ? shortcut : x;
      track = Apply(stage, track);
    }
  }
  return x;
}

at::Tensor Network::Apply(const Stage& stage, const at::Tensor& x) const {
  const Layer& layer = stage.layer;
  switch (layer.kind) {
    case Layer::kConvolution:
      return Convolve(x, stage.weight, stage.bias, layer);
    case Layer::kPooledConvolution:
      return ConvolvePoolRelu(x, stage.weight, stage.bias);
    case Layer::kBatchNorm:
      return BatchNorm(stage, x);
    case Layer::kRelu:
      return x.relu_();
    case Layer::kMaxPool:
      return at::max_pool2d(x, layer.kernel, layer.stride, layer.padding);
    case Layer::kMeanOverImage:
      return at::adaptive_avg_pool2d(x, {1, 1}).flatten(1);
    case Layer::kFlatten:
      return x.flatten(1);
    case Layer::kDropout:
      return is_training() ? Dropout(x, layer.dropout) : x;
    case Layer::kLinear:
      return at::linear(x, stage.weight, stage.bias);
    case Layer::kFork:
    case Layer::kJoin:
      break;
  }
  return x;
}

at::Tensor Network::BatchNorm(const Stage& stage, const at::Tensor& x) const {
  const bool learns = is_training() && !frozen_;
  // One value for each channel has no variance, and would spoil the averages.
  if (learns && x.numel() == x.size(1))
    return (x * 0 * stage.weight.view({-1, 1, 1})) +
           stage.bias.view({-1, 1, 1});
  if (learns) stage.batches_seen.add_(1);
  return at::batch_norm(x, stage.weight, stage.bias, stage.running_mean,
                        stage.running_variance, learns, kBatchNormMomentum,
                        kBatchNormEpsilon, /*cudnn_enabled=*/true);
}

std::string Network::Onnx() const { return EncodeOnnx(spec_, AllTensors()); }

void Network::FreezeBody() {
  frozen_ = true;
  for (const auto& parameter : named_parameters())
    parameter->set_requires_grad(parameter.key().starts_with(head() + "."));
}

}  // namespace muster::trainer
