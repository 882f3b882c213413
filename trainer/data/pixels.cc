#include "trainer/data/pixels.h"

#include <ATen/ATen.h>

namespace muster::trainer {
namespace {

// As at::grid_sampler numbers them.
constexpr int64_t kBilinear = 0;
constexpr int64_t kRepeatBorder = 1;

at::Tensor Crop(const at::Tensor& images, const at::Tensor& boxes,
                int64_t side) {
  // From -1 to 1, as the sampler measures an image.
  const double last = 1 - (1 / static_cast<double>(side));
  const at::Tensor centres = at::linspace(-last, last, side, boxes.options());
  const auto along = [&](int64_t axis) {
    return at::addcmul(boxes.narrow(1, axis, 1), boxes.narrow(1, axis + 2, 1),
                       centres);
  };
  const at::Tensor grid = at::stack(
      at::broadcast_tensors({along(0).unsqueeze(1), along(1).unsqueeze(2)}), 3);
  return at::grid_sampler(images, grid, kBilinear, kRepeatBorder,
                          /*align_corners=*/false)
      .contiguous(at::MemoryFormat::ChannelsLast);
}

at::Tensor ForEachChannel(const std::vector<double>& values) {
  return at::tensor(values).to(at::kFloat).view({-1, 1, 1});
}

}  // namespace

at::Tensor ModelInputs(const Batch& batch) {
  if (batch.inputs.scalar_type() != at::kByte) return batch.inputs;
  const at::Tensor images = batch.inputs.to(at::kFloat);
  return (batch.boxes.defined() ? Crop(images, batch.boxes, batch.side)
                                : images)
      .div_(255);
}

Normaliser::Normaliser(const std::vector<double>& mean,
                       const std::vector<double>& deviation)
    : mean_(ForEachChannel(mean)), deviation_(ForEachChannel(deviation)) {}

at::Tensor Normaliser::operator()(const at::Tensor& images) {
  const at::Tensor first = images.narrow(0, 0, 1);
  if (!mean_image_.defined() || mean_image_.device() != images.device() ||
      mean_image_.sizes() != first.sizes()) {
    mean_image_ = at::empty_like(first, at::kFloat).copy_(mean_);
    deviation_image_ = at::empty_like(first, at::kFloat).copy_(deviation_);
  }
  return (images - mean_image_).div_(deviation_image_);
}

}  // namespace muster::trainer
