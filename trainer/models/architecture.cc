#include "trainer/models/architecture.h"

#include <array>

#include "trainer/error.h"

namespace muster::trainer {
namespace {

// Appends layers, and keeps track of the shape that they lead to.
class Builder {
 public:
  explicit Builder(const ModelSpec& spec)
      : channels(spec.channels),
        height(spec.height),
        width(spec.width),
        spec_(spec) {}

  Builder& Add(Layer::Kind kind) {
    layers.push_back({kind});
    return *this;
  }
  Builder& Relu() { return Add(Layer::kRelu); }

  Builder& Convolution(const std::string& name, int64_t outputs, int64_t kernel,
                       int64_t stride, int64_t padding, bool bias) {
    return Slide({Layer::kConvolution, name, channels, outputs, kernel, stride,
                  padding, bias});
  }
  // Keeps the size, and leaves the bias to the batch norm that follows.
  Builder& Padded(const std::string& name, int64_t outputs, int64_t kernel,
                  int64_t stride = 1) {
    return Convolution(name, outputs, kernel, stride, kernel / 2, false);
  }
  Builder& MaxPool(int64_t kernel, int64_t padding = 0) {
    return Slide({Layer::kMaxPool, "", channels, channels, kernel, 2, padding});
  }
  Builder& PooledConvolution(const std::string& name, int64_t outputs,
                             int64_t kernel) {
    Slide({Layer::kPooledConvolution, name, channels, outputs, kernel});
    height /= 2;
    width /= 2;
    return *this;
  }
  Builder& BatchNorm(const std::string& name) {
    layers.push_back({Layer::kBatchNorm, name, channels, channels});
    return *this;
  }
  Builder& Dropout(double part) {
    if (spec_.dropout)
      layers.push_back({.kind = Layer::kDropout, .dropout = part});
    return *this;
  }
  Builder& Flatten() {
    channels *= height * width;
    return Add(Layer::kFlatten);
  }
  Builder& Linear(const std::string& name, int64_t outputs) {
    layers.push_back({Layer::kLinear, name, channels, outputs});
    channels = outputs;
    return *this;
  }
  std::vector<Layer> Head(const std::string& name) {
    return Linear(name, std::ssize(spec_.classes)).layers;
  }

  std::vector<Layer> layers;
  int64_t channels;
  int64_t height;
  int64_t width;

 private:
  Builder& Slide(const Layer& layer) {
    for (int64_t* side : {&height, &width})
      *side = ((*side + (2 * layer.padding) - layer.kernel) / layer.stride) + 1;
    channels = layer.outputs;
    layers.push_back(layer);
    return *this;
  }

  const ModelSpec& spec_;
};

std::vector<Layer> Mlp(Builder net) {
  return net.Flatten()
      .Linear("fc1", 300)
      .Relu()
      .Linear("fc2", 100)
      .Relu()
      .Head("fc3");
}

// The classic MNIST network.
std::vector<Layer> Cnn(Builder net) {
  net.Convolution("conv1", 32, 3, 1, 0, true).Relu();
  net.PooledConvolution("conv2", 64, 3)
      .Dropout(0.25)
      .Flatten()
      .Linear("fc1", 128)
      .Relu();
  return net.Dropout(0.5).Head("fc2");
}

std::vector<Layer> Small(Builder net) {
  int number = 0;
  for (const int64_t channels : {32, 64, 128, 192, 256}) {
    net.Padded(Concat("conv", ++number), channels, 3);
    // Pooling first leaves the batch norm a quarter of the work.
    if (std::min(net.height, net.width) >= 6) net.MaxPool(2);
    net.BatchNorm(Concat("bn", number)).Relu();
  }
  return net.Add(Layer::kMeanOverImage).Dropout(0.2).Head("fc");
}

void AddResidualBlock(Builder& net, const std::string& name, int64_t channels,
                      int64_t stride, bool bottleneck) {
  const int64_t inputs = net.channels;
  net.Add(Layer::kFork);
  net.Padded(name + "conv1", channels, bottleneck ? 1 : 3,
             bottleneck ? 1 : stride)
      .BatchNorm(name + "bn1")
      .Relu();
  net.Padded(name + "conv2", channels, 3, bottleneck ? stride : 1)
      .BatchNorm(name + "bn2");
  if (bottleneck)
    net.Relu().Padded(name + "conv3", 4 * channels, 1).BatchNorm(name + "bn3");
  if (stride > 1 || inputs != net.channels) {
    net.layers.push_back({.kind = Layer::kConvolution,
                          .name = name + "downsample.0",
                          .inputs = inputs,
                          .outputs = net.channels,
                          .stride = stride,
                          .bias = false,
                          .on_shortcut = true});
    net.BatchNorm(name + "downsample.1").layers.back().on_shortcut = true;
  }
  net.Add(Layer::kJoin).Relu();
}

// With torchvision's layout and names.
std::vector<Layer> ResNet(Builder net, std::array<int, 4> blocks,
                          bool bottleneck) {
  net.Padded("conv1", 64, 7, 2).BatchNorm("bn1").Relu().MaxPool(3, 1);
  for (int stage = 0; stage < std::ssize(blocks); ++stage) {
    for (int block = 0; block < blocks[stage]; ++block)
      AddResidualBlock(net, Concat("layer", stage + 1, ".", block, "."),
                       64 << stage, stage > 0 && block == 0 ? 2 : 1,
                       bottleneck);
  }
  return net.Add(Layer::kMeanOverImage).Head("fc");
}

}  // namespace

std::vector<Layer> LayersOf(const ModelSpec& spec) {
  const Builder net(spec);
  if (spec.name == "mlp") return Mlp(net);
  if (spec.name == "cnn") return Cnn(net);
  if (spec.name == "small") return Small(net);
  if (spec.name == "resnet18") return ResNet(net, {2, 2, 2, 2}, false);
  if (spec.name == "resnet34") return ResNet(net, {3, 4, 6, 3}, false);
  if (spec.name == "resnet50") return ResNet(net, {3, 4, 6, 3}, true);
  throw InputError(
      Concat("there is no model '", spec.name, "'; see `muster-train --help`"));
}

}  // namespace muster::trainer
