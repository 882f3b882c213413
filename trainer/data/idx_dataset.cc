#include "trainer/data/idx_dataset.h"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <cmath>

#include "trainer/data/idx.h"

namespace muster::trainer {
namespace {

class IdxDataset final : public Dataset {
 public:
  explicit IdxDataset(GreyImages images) : images_(std::move(images)) {}

  int64_t size() const override { return images_.count(); }

  Batch Get(std::span<const int64_t> indices,
            std::optional<uint64_t> /*seed*/) const override {
    const int64_t count = std::ssize(indices);
    const int64_t pixels = images_.height * images_.width;
    Batch batch = {
        at::empty({count, 1, images_.height, images_.width}, at::kByte),
        at::empty({count}, at::kLong)};
    auto* image = batch.inputs.data_ptr<uint8_t>();
    auto* label = batch.labels.data_ptr<int64_t>();
    for (const int64_t index : indices) {
      *label++ = images_.labels.at(index);
      image = std::copy_n(&images_.pixels[index * pixels], pixels, image);
    }
    return batch;
  }

 private:
  const GreyImages images_;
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
