#ifndef MUSTER_TRAINER_MODELS_NETWORK_H_
#define MUSTER_TRAINER_MODELS_NETWORK_H_

#include <cstdint>
#include <string>
#include <vector>

#include "trainer/data/pixels.h"
#include "trainer/models/architecture.h"
#include "trainer/models/classifier.h"

namespace muster::trainer {

// A built-in model. It takes float32 images, N x C x H x W, from 0 to 1.
class Network final : public Classifier {
 public:
  // On the CPU, with first weights that depend on the seed alone.
  Network(ModelSpec spec, uint64_t seed);

  at::Tensor Forward(const at::Tensor& inputs) override;
  Metadata metadata() const override { return MetadataOf(spec_); }
  std::string Onnx() const override;

  const ModelSpec& spec() const { return spec_; }
  // What the names of the last layer's tensors begin with.
  const std::string& head() const { return stages_.back().layer.name; }

  // From now on only the head learns.
  void FreezeBody();

 private:
  struct Stage {
    Layer layer;
    at::Tensor weight;
    at::Tensor bias;
    at::Tensor running_mean;
    at::Tensor running_variance;
    at::Tensor batches_seen;
  };

  void AddTensors(Stage& stage);
  at::Tensor Apply(const Stage& stage, const at::Tensor& x) const;
  at::Tensor BatchNorm(const Stage& stage, const at::Tensor& x) const;

  const ModelSpec spec_;
  std::vector<Stage> stages_;
  // Not in buffers, which would be strangers in torchvision's state dict.
  Normaliser normalise_;
  bool frozen_ = false;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_MODELS_NETWORK_H_
