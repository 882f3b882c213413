#ifndef MUSTER_TRAINER_DATA_IDX_DATASET_H_
#define MUSTER_TRAINER_DATA_IDX_DATASET_H_

#include "trainer/data/dataset.h"
#include "trainer/data/idx.h"
#include "trainer/models/model_spec.h"

namespace muster::trainer {

// A view of `images`, which must outlive it.
class IdxDataset final : public Dataset {
 public:
  explicit IdxDataset(const GreyImages& images) : images_(images) {}

  int64_t size() const override { return images_.count(); }
  Batch Get(std::span<const int64_t> indices, at::Device device) const override;

 private:
  const GreyImages& images_;
};

// The size, the classes, and the mean and spread of the images to train on.
ModelSpec ModelSpecFor(const IdxData& data);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_IDX_DATASET_H_
