// What is done to a batch of pixels on the device.

#ifndef MUSTER_TRAINER_DATA_PIXELS_H_
#define MUSTER_TRAINER_DATA_PIXELS_H_

#include <ATen/core/Tensor.h>

#include <vector>

#include "trainer/data/dataset.h"

namespace muster::trainer {

// What the model gets: bytes as floats from 0 to 1, cut to the batch's boxes.
at::Tensor ModelInputs(const Batch& batch);

// Takes each channel's mean off, and divides by its deviation.
class Normaliser {
 public:
  Normaliser(const std::vector<double>& mean,
             const std::vector<double>& deviation);

  at::Tensor operator()(const at::Tensor& images);

 private:
  const at::Tensor mean_;
  const at::Tensor deviation_;
  // The same for every pixel of an image, on the device. Broadcasting over a
  // few channels that lie side by side would not be vectorised.
  at::Tensor mean_image_;
  at::Tensor deviation_image_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_PIXELS_H_
