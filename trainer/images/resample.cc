#include "trainer/images/resample.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <span>
#include <type_traits>

#include "trainer/for_each_cpu.h"

namespace muster::trainer {
namespace {

constexpr double kMostStretch = 4.0 / 3;

// Which source pixels make each pixel along one axis, and by what weights.
class Taps {
 public:
  Taps(double start, double length, int source_size, int size, bool mirrored) {
    const double scale = length / size;
    const double reach = std::max(scale, 1.0);
    count_ = std::min(source_size, static_cast<int>(std::ceil(2 * reach)));
    weights_.resize(static_cast<size_t>(size) * count_);
    for (int i = 0; i < size; ++i) {
      const double centre =
          start + (((mirrored ? size - 1 - i : i) + 0.5) * scale) - 0.5;
      firsts_.push_back(
          std::clamp(static_cast<int>(std::floor(centre - reach)) + 1, 0,
                     source_size - count_));
      const std::span<float> weights(&weights_[static_cast<size_t>(i) * count_],
                                     count_);
      float sum = 0;
      for (int tap = 0; tap < count_; ++tap) {
        weights[tap] = static_cast<float>(
            std::max(0.0, reach - std::abs(firsts_.back() + tap - centre)));
        sum += weights[tap];
      }
      for (float& weight : weights) weight /= sum;
    }
  }

  int count() const { return count_; }
  const int* firsts() const { return firsts_.data(); }
  const float* Weights(int i) const {
    return &weights_[static_cast<size_t>(i) * count_];
  }

 private:
  int count_;
  std::vector<int> firsts_;
  std::vector<float> weights_;
};

// A pixel and a spare, which make one vector register.
using Colour = float __attribute__((vector_size(16)));
using WholeColour = int32_t __attribute__((vector_size(16)));
using Pixel = uint8_t __attribute__((vector_size(4)));

// In these two, `count` is the number of taps. As a constant, it lets the
// compiler unroll them.

[[gnu::always_inline]] inline void BlendRows(auto count, const float* weights,
                                             const uint8_t* first,
                                             size_t stride, int values,
                                             float* __restrict out) {
  if constexpr (std::is_integral_v<decltype(count)>) {
    std::fill_n(out, values, 0.0F);
    for (int tap = 0; tap < count; ++tap, first += stride) {
      for (int i = 0; i < values; ++i)
        out[i] += weights[tap] * static_cast<float>(first[i]);
    }
  } else {
    for (int i = 0; i < values; ++i) {
      float sum = 0;
      for (int tap = 0; tap < count; ++tap)
        sum += weights[tap] * static_cast<float>(first[(tap * stride) + i]);
      out[i] = sum;
    }
  }
}

// It writes one byte past the last pixel.
[[gnu::always_inline]] inline void BlendColumns(auto count, const Taps& taps,
                                                const float* row, int left,
                                                int width,
                                                uint8_t* __restrict out) {
  const int* firsts = taps.firsts();
  const float* weights = taps.Weights(0);
  for (int x = 0; x < width; ++x, out += kRgb) {
    const float* source =
        row + (static_cast<ptrdiff_t>(firsts[x] - left) * kRgb);
    Colour sum = {0.5, 0.5, 0.5, 0.5};
    for (int tap = 0; tap < count; ++tap, source += kRgb) {
      Colour colour;
      std::memcpy(&colour, source, sizeof(colour));
      sum += colour * *weights++;
    }
    const Pixel pixel = __builtin_convertvector(
        __builtin_convertvector(sum, WholeColour), Pixel);
    std::memcpy(out, &pixel, sizeof(pixel));
  }
}

// A box of about its own size takes two to four taps.
[[gnu::always_inline]] inline void WithCount(int count, auto blend) {
  switch (count) {
    case 2:
      return blend(std::integral_constant<int, 2>());
    case 3:
      return blend(std::integral_constant<int, 3>());
    case 4:
      return blend(std::integral_constant<int, 4>());
    default:
      return blend(count);
  }
}

}  // namespace

Box MiddleOf(const Image& image, int width, int height) {
  const double scale =
      std::min(1.0 * image.width / width, 1.0 * image.height / height);
  return {(image.width - (width * scale)) / 2,
          (image.height - (height * scale)) / 2, width * scale, height * scale};
}

Box RandomBox(int side, double aspect, const Augmentation& augmentation,
              uint64_t seed) {
  std::mt19937_64 random(seed);
  // The standard's distributions differ between libraries.
  const auto between = [&](double low, double high) {
    return low + ((high - low) * static_cast<double>(random() >> 11) * 0x1p-53);
  };
  const double area = between(augmentation.least_area, 1);
  // The shape that the box has in the square.
  const double stretch = std::pow(kMostStretch, between(-1, 1)) / aspect;
  Box box = {.width = std::sqrt(area * stretch),
             .height = std::sqrt(area / stretch)};
  const double scale = side / std::max({1.0, box.width, box.height});
  box.width *= scale;
  box.height *= scale;
  box.left = between(0, side - box.width);
  box.top = between(0, side - box.height);
  box.mirrored = augmentation.flip && between(0, 1) < 0.5;
  return box;
}

MUSTER_FOR_EACH_CPU void Resample(ImageView image, const Box& box, int width,
                                  int height, uint8_t* out) {
  const Taps across(box.left, box.width, image.width, width, box.mirrored);
  const Taps down(box.top, box.height, image.height, height, false);
  const int left = across.firsts()[box.mirrored ? width - 1 : 0];
  const int right = across.firsts()[box.mirrored ? 0 : width - 1];
  const int values = (right + across.count() - left) * kRgb;
  const size_t stride = static_cast<size_t>(image.width) * kRgb;
  std::vector<float> row(values + 1);
  std::vector<uint8_t> pixels((width * kRgb) + 1);
  for (int y = 0; y < height; ++y) {
    const uint8_t* first = image.rgb + (down.firsts()[y] * stride) +
                           (static_cast<size_t>(left) * kRgb);
    WithCount(down.count(), [&](auto count) __attribute__((always_inline)) {
      BlendRows(count, down.Weights(y), first, stride, values, row.data());
    });
    WithCount(across.count(), [&](auto count) __attribute__((always_inline)) {
      BlendColumns(count, across, row.data(), left, width, pixels.data());
    });
    out = std::copy(pixels.begin(), pixels.end() - 1, out);
  }
}

}  // namespace muster::trainer
