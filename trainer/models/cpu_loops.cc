#include "trainer/models/cpu_loops.h"

#include <vector>

#include "trainer/for_each_cpu.h"

namespace muster::trainer {
namespace {

// A value of the convolution that has a gradient.
struct Live {
  int64_t window;  // Where its inputs begin.
  float gradient;
};

inline void AddScaled(float scale, const float* __restrict from,
                      float* __restrict to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) to[i] += scale * from[i];
}

}  // namespace

MUSTER_FOR_EACH_CPU void PoolAndRelu(const PooledShape& shape,
                                     const float* __restrict convolved,
                                     float* __restrict pooled,
                                     uint8_t* __restrict corners) {
  const int64_t outputs = shape.outputs;
  const int64_t row = shape.convolved_width() * outputs;
  for (int64_t y = 0; y < shape.pooled_height(); ++y) {
    for (int64_t x = 0; x < shape.pooled_width();
         ++x, pooled += outputs, corners += outputs) {
      const float* square = convolved + (2 * y * row) + (2 * x * outputs);
      for (int64_t output = 0; output < outputs; ++output) {
        float most = 0;
        int from = kNoCorner;
        for (int corner = 0; corner < 4; ++corner) {
          const float value =
              square[(corner / 2 * row) + (corner % 2 * outputs) + output];
          const bool wins = !(value <= most);  // Also NaN, which must not hide.
          most = wins ? value : most;
          from = wins ? corner : from;
        }
        pooled[output] = most;
        corners[output] = from;
      }
    }
  }
}

MUSTER_FOR_EACH_CPU void BackThroughPooled(const PooledShape& shape,
                                           const float* input,
                                           const float* weights,
                                           const uint8_t* corners,
                                           const float* gradient,
                                           const PooledGradients& sums) {
  const int64_t row = shape.width * shape.inputs;
  const int64_t run = shape.kernel * shape.inputs;  // A window's row.
  const int64_t squares = shape.pooled_height() * shape.pooled_width();
  std::vector<int64_t> starts(squares);
  for (int64_t square = 0; square < squares; ++square)
    starts[square] = 2 * ((square / shape.pooled_width() * row) +
                          (square % shape.pooled_width() * shape.inputs));
  // Output by output, so that its weights and their sums stay in the first
  // cache.
  std::vector<Live> live(squares + 1);
  for (int64_t output = 0; output < shape.outputs; ++output) {
    size_t count = 0;
    for (int64_t square = 0, at = output; square < squares;
         ++square, at += shape.outputs) {
      live[count] = {starts[square] + (corners[at] / 2 * row) +
                         (corners[at] % 2 * shape.inputs),
                     gradient[at]};
      // Without a branch, which would be mispredicted half of the time.
      count += static_cast<size_t>(corners[at] != kNoCorner) &
               static_cast<size_t>(gradient[at] != 0);
    }
    for (const Live& each : std::span(live).first(count)) {
      sums.bias[output] += each.gradient;
      for (int64_t y = 0; y < shape.kernel; ++y) {
        const int64_t in_image = each.window + (y * row);
        const int64_t in_weights = ((output * shape.kernel) + y) * run;
        AddScaled(each.gradient, input + in_image, sums.weights + in_weights,
                  run);
        AddScaled(each.gradient, weights + in_weights, sums.input + in_image,
                  run);
      }
    }
  }
}

MUSTER_FOR_EACH_CPU void FillDropoutMask(uint64_t seed, double part,
                                         std::span<float> mask) {
  const auto least_kept = static_cast<uint32_t>(part * 0x1p32);
  const auto kept = static_cast<float>(1 / (1 - part));
  for (size_t i = 0; i < mask.size(); ++i) {
    // MurmurHash3's finaliser, of a counter: no value waits for the one before.
    uint32_t bits = static_cast<uint32_t>(i) + static_cast<uint32_t>(seed);
    bits =
        ((bits ^ bits >> 16) * 0x85ebca6b) + static_cast<uint32_t>(seed >> 32);
    bits = (bits ^ bits >> 13) * 0xc2b2ae35;
    mask[i] = (bits ^ bits >> 16) >= least_kept ? kept : 0;
  }
}

}  // namespace muster::trainer
