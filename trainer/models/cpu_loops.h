// The inner loops of fused.h, apart from LibTorch's headers.

#ifndef MUSTER_TRAINER_MODELS_CPU_LOOPS_H_
#define MUSTER_TRAINER_MODELS_CPU_LOOPS_H_

#include <cstdint>
#include <span>

namespace muster::trainer {

// One image's way through a convolution without padding or stride, 2x2 max
// pooling, and a ReLU. Images and weights are channels last.
struct PooledShape {
  int64_t height = 0;  // Of the convolution's input.
  int64_t width = 0;
  int64_t inputs = 0;
  int64_t outputs = 0;
  int64_t kernel = 0;

  int64_t convolved_width() const { return width - kernel + 1; }
  int64_t pooled_height() const { return (height - kernel + 1) / 2; }
  int64_t pooled_width() const { return convolved_width() / 2; }
};

// Where the ReLU let nothing through. The corners are 0 to 3, row by row.
inline constexpr uint8_t kNoCorner = 4;

// Also notes the corner that each value came from.
void PoolAndRelu(const PooledShape& shape, const float* convolved,
                 float* pooled, uint8_t* corners);

struct PooledGradients {
  float* input;
  float* weights;
  float* bias;
};
// Adds to `sums`. Only one corner of four has a gradient, and after the ReLU
// and any dropout about one of ten, so this visits those alone.
void BackThroughPooled(const PooledShape& shape, const float* input,
                       const float* weights, const uint8_t* corners,
                       const float* gradient, const PooledGradients& sums);

// Each is 0 with the probability `part`, and otherwise 1 / (1 - `part`).
void FillDropoutMask(uint64_t seed, double part, std::span<float> mask);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_MODELS_CPU_LOOPS_H_
