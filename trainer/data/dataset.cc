#include "trainer/data/dataset.h"

#include "trainer/data/device_rows.h"

namespace muster::trainer {
namespace {

class EveryOther final : public Dataset {
 public:
  EveryOther(std::shared_ptr<const Dataset> whole, int64_t first)
      : whole_(std::move(whole)), first_(first) {}

  int64_t size() const override { return (whole_->size() + 1 - first_) / 2; }
  Batch Get(std::span<const int64_t> indices,
            std::optional<uint64_t> seed) const override {
    return whole_->Get(InWhole(indices), seed);
  }
  Batch GetOn(at::Device device, std::span<const int64_t> indices,
              std::optional<uint64_t> seed) const override {
    return whole_->GetOn(device, InWhole(indices), seed);
  }
  void KeepOn(at::Device device, int64_t most_bytes) const override {
    whole_->KeepOn(device, most_bytes);
  }
  std::string NameOf(int64_t index) const override {
    return whole_->NameOf(first_ + (2 * index));
  }

 private:
  std::vector<int64_t> InWhole(std::span<const int64_t> indices) const {
    std::vector<int64_t> mapped(indices.begin(), indices.end());
    for (int64_t& index : mapped) index = first_ + (2 * index);
    return mapped;
  }

  const std::shared_ptr<const Dataset> whole_;
  const int64_t first_;
};

}  // namespace

Splits WithTestFromValidation(Splits data) {
  if (data.test != nullptr || data.validation == nullptr ||
      data.validation->size() < 2)
    return data;
  data.test = std::make_shared<EveryOther>(data.validation, 0);
  data.validation = std::make_shared<EveryOther>(data.validation, 1);
  data.test_name = data.validation_name;
  return data;
}

Batch Dataset::GetOn(at::Device device, std::span<const int64_t> indices,
                     std::optional<uint64_t> seed) const {
  const Batch batch = Get(indices, seed);
  return {Upload(batch.inputs, device), Upload(batch.labels, device)};
}

}  // namespace muster::trainer
