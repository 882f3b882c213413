#ifndef MUSTER_TRAINER_DATA_DATASET_H_
#define MUSTER_TRAINER_DATA_DATASET_H_

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <span>

namespace muster::trainer {

struct Batch {
  at::Tensor images;  // float32, N x C x H x W, from 0 to 1.
  at::Tensor labels;  // int64, N.
};

// Labelled images.
class Dataset {
 public:
  virtual ~Dataset() = default;

  virtual int64_t size() const = 0;
  virtual Batch Get(std::span<const int64_t> indices,
                    at::Device device) const = 0;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_DATASET_H_
