#include "trainer/data/idx_dataset.h"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <cmath>

namespace muster::trainer {

Batch IdxDataset::Get(std::span<const int64_t> indices,
                      at::Device device) const {
  const int64_t count = std::ssize(indices);
  const int64_t pixels = images_.height * images_.width;
  const at::Tensor images =
      at::empty({count, 1, images_.height, images_.width}, at::kByte);
  const at::Tensor labels = at::empty({count}, at::kLong);
  for (int64_t i = 0; i < count; ++i) {
    labels.data_ptr<int64_t>()[i] = images_.labels.at(indices[i]);
    std::copy_n(&images_.pixels[indices[i] * pixels], pixels,
                images.data_ptr<uint8_t>() + (i * pixels));
  }
  // As bytes until on the device, which is a quarter of the copying.
  return {images.to(device).to(at::kFloat).div_(255), labels.to(device)};
}

ModelSpec ModelSpecFor(const IdxData& data) {
  uint64_t sum = 0;
  uint64_t sum_of_squares = 0;
  for (const uint64_t pixel : data.train.pixels) {
    sum += pixel;
    sum_of_squares += pixel * pixel;
  }
  const auto count = static_cast<double>(data.train.pixels.size());
  const double mean = static_cast<double>(sum) / count;
  const double variance =
      (static_cast<double>(sum_of_squares) / count) - (mean * mean);
  return {.height = data.train.height,
          .width = data.train.width,
          .classes = data.classes,
          .pixel_mean = mean / 255,
          .pixel_deviation = std::sqrt(std::max(variance, 1.0)) / 255};
}

}  // namespace muster::trainer
