#include "trainer/data/idx_dataset.h"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <cmath>

#include "trainer/data/device_rows.h"
#include "trainer/data/idx.h"

namespace muster::trainer {
namespace {

class IdxDataset final : public Dataset {
 public:
  explicit IdxDataset(GreyImages images)
      : images_(std::move(images)),
        rows_(images_.count(), {1, images_.height, images_.width}) {}

  int64_t size() const override { return images_.count(); }

  Batch Get(std::span<const int64_t> indices,
            std::optional<uint64_t> seed) const override {
    return GetOn(at::kCPU, indices, seed);
  }

  Batch GetOn(at::Device device, std::span<const int64_t> indices,
              std::optional<uint64_t> /*seed*/) const override {
    const at::Tensor labels = at::empty({std::ssize(indices)}, at::kLong);
    std::ranges::transform(
        indices, labels.data_ptr<int64_t>(),
        [&](int64_t index) { return images_.labels.at(index); });
    const int64_t pixels = images_.height * images_.width;
    const auto fill = [&](int64_t index, uint8_t* out) {
      std::copy_n(&images_.pixels[index * pixels], pixels, out);
      return true;
    };
    return {rows_.Gather(device, indices, fill), Upload(labels, device)};
  }

  void KeepOn(at::Device device, int64_t most_bytes) const override {
    rows_.KeepOn(device, most_bytes);
  }

 private:
  const GreyImages images_;
  mutable DeviceRows rows_;
};

ModelSpec SpecFor(const IdxData& data) {
  uint64_t sum = 0;
  uint64_t sum_of_squares = 0;
  for (const uint32_t pixel : data.train.pixels) {
    sum += pixel;
    sum_of_squares += pixel * pixel;
  }
  const auto count = static_cast<double>(data.train.pixels.size());
  const double mean = static_cast<double>(sum) / count;
  const double variance =
      (static_cast<double>(sum_of_squares) / count) - (mean * mean);
  ModelSpec spec = {.height = data.train.height,
                    .width = data.train.width,
                    .mean = {mean / 255},
                    .deviation = {std::sqrt(std::max(variance, 1.0)) / 255}};
  while (std::ssize(spec.classes) < data.classes)
    spec.classes.push_back(std::to_string(spec.classes.size()));
  return spec;
}

}  // namespace

IdxSplits ReadIdxSplits(const std::filesystem::path& folder) {
  IdxData data = ReadIdxData(FindIdxFiles(folder));
  const ModelSpec spec = SpecFor(data);
  return {{.classes = spec.classes,
           .train = std::make_shared<IdxDataset>(std::move(data.train)),
           .validation = std::make_shared<IdxDataset>(std::move(data.test)),
           .validation_name = "test",
           .validation_chooses = false},
          spec};
}

}  // namespace muster::trainer
