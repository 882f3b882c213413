#include "trainer/models/models.h"

#include <torch/nn/modules/conv.h>
#include <torch/nn/modules/linear.h>

#include "trainer/error.h"

namespace muster::trainer {
namespace {

namespace nn = torch::nn;

// Normalises inside the model, so that its file is all that is needed to use
// it.
class NormalisingClassifier : public Classifier {
 protected:
  explicit NormalisingClassifier(const ModelSpec& spec)
      : mean_(register_buffer("pixel_mean",
                              at::full({1}, spec.pixel_mean, at::kFloat))),
        deviation_(
            register_buffer("pixel_deviation",
                            at::full({1}, spec.pixel_deviation, at::kFloat))) {}

  at::Tensor Normalise(const at::Tensor& images) const {
    return (images - mean_) / deviation_;
  }

 private:
  at::Tensor mean_;
  at::Tensor deviation_;
};

// Hidden layers of 300 and 100 units.
class Mlp final : public NormalisingClassifier {
 public:
  explicit Mlp(const ModelSpec& spec)
      : NormalisingClassifier(spec),
        fc1_(register_module(
            "fc1", nn::Linear(spec.channels * spec.height * spec.width, 300))),
        fc2_(register_module("fc2", nn::Linear(300, 100))),
        fc3_(register_module("fc3", nn::Linear(100, spec.classes))) {}

  at::Tensor Forward(const at::Tensor& images) override {
    return fc3_(fc2_(fc1_(Normalise(images).flatten(1)).relu_()).relu_());
  }

 private:
  nn::Linear fc1_;
  nn::Linear fc2_;
  nn::Linear fc3_;
};

// The classic MNIST network: two 3x3 convolutions, pooling, and two linear
// layers.
class Cnn final : public NormalisingClassifier {
 public:
  explicit Cnn(const ModelSpec& spec)
      : NormalisingClassifier(spec),
        dropout_(spec.dropout),
        conv1_(register_module("conv1", nn::Conv2d(spec.channels, 32, 3))),
        conv2_(register_module("conv2", nn::Conv2d(32, 64, 3))),
        fc1_(register_module("fc1", nn::Linear(64 * ((spec.height - 4) / 2) *
                                                   ((spec.width - 4) / 2),
                                               128))),
        fc2_(register_module("fc2", nn::Linear(128, spec.classes))) {}

  at::Tensor Forward(const at::Tensor& images) override {
    const bool drop = dropout_ && is_training();
    // Channels last is the faster layout for the convolution and the pooling.
    at::Tensor x = conv1_(Normalise(images))
                       .relu_()
                       .contiguous(at::MemoryFormat::ChannelsLast);
    x = at::max_pool2d(conv2_(x), 2).relu_().flatten(1);
    x = fc1_(at::dropout(x, 0.25, drop)).relu_();
    return fc2_(at::dropout(x, 0.5, drop));
  }

 private:
  bool dropout_;
  nn::Conv2d conv1_;
  nn::Conv2d conv2_;
  nn::Linear fc1_;
  nn::Linear fc2_;
};

}  // namespace

std::shared_ptr<Classifier> MakeModel(const std::string& name,
                                      const ModelSpec& spec, uint64_t seed) {
  at::manual_seed(seed);
  if (name == "mlp") return std::make_shared<Mlp>(spec);
  if (name == "cnn") return std::make_shared<Cnn>(spec);
  throw InputError(Concat("there is no model '", name, "'; choose mlp or cnn"));
}

NamedTensors ParametersOf(const Classifier& model) {
  NamedTensors tensors;
  for (const auto& parameter : model.named_parameters())
    tensors[parameter.key()] = parameter.value();
  return tensors;
}

NamedTensors ParametersAndBuffersOf(const Classifier& model) {
  NamedTensors tensors = ParametersOf(model);
  for (const auto& buffer : model.named_buffers())
    tensors[buffer.key()] = buffer.value();
  return tensors;
}

}  // namespace muster::trainer
