#ifndef MUSTER_TRAINER_DATA_IDX_DATASET_H_
#define MUSTER_TRAINER_DATA_IDX_DATASET_H_

#include <filesystem>

#include "trainer/data/dataset.h"
#include "trainer/models/model_spec.h"

namespace muster::trainer {

struct IdxSplits {
  Splits splits;
  // All but the name. The mean and the deviation are the training images'.
  ModelSpec spec;
};

// Into memory. The test images are scored after each epoch, but choose nothing.
IdxSplits ReadIdxSplits(const std::filesystem::path& folder);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_IDX_DATASET_H_
