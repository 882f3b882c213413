#ifndef MUSTER_TRAINER_MODELS_MODEL_SPEC_H_
#define MUSTER_TRAINER_MODELS_MODEL_SPEC_H_

#include <cstdint>

namespace muster::trainer {

// What a model is made for.
struct ModelSpec {
  int64_t channels = 1;
  int64_t height = 0;
  int64_t width = 0;
  int64_t classes = 0;
  double pixel_mean = 0;
  double pixel_deviation = 1;
  bool dropout = true;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_MODELS_MODEL_SPEC_H_
