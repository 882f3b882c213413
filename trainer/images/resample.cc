#include "trainer/images/resample.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <span>

namespace muster::trainer {
namespace {

constexpr double kMostStretch = 4.0 / 3;

// Which source pixels make each pixel along one axis, and by what weights.
class Taps {
 public:
  Taps(double start, double length, int source_size, int size) {
    const double scale = length / size;
    const double reach = std::max(scale, 1.0);
    count_ = std::min(source_size, static_cast<int>(std::ceil(2 * reach)));
    weights_.resize(static_cast<size_t>(size) * count_);
    for (int i = 0; i < size; ++i) {
      const double centre = start + ((i + 0.5) * scale) - 0.5;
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
  int First(int i) const { return firsts_[i]; }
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

}  // namespace

Box MiddleOf(const Image& image, int width, int height) {
  const double scale =
      std::min(1.0 * image.width / width, 1.0 * image.height / height);
  return {(image.width - (width * scale)) / 2,
          (image.height - (height * scale)) / 2, width * scale, height * scale};
}

Box RandomBox(const Image& image, const Augmentation& augmentation,
              uint64_t seed) {
  std::mt19937_64 random(seed);
  // The standard's distributions differ between libraries.
  const auto between = [&](double low, double high) {
    return low + ((high - low) * static_cast<double>(random() >> 11) * 0x1p-53);
  };
  const double area =
      between(augmentation.least_area, 1) * image.width * image.height;
  const double aspect = std::pow(kMostStretch, between(-1, 1));
  Box box = {.width = std::sqrt(area * aspect),
             .height = std::sqrt(area / aspect)};
  const double fit =
      std::min({1.0, image.width / box.width, image.height / box.height});
  box.width *= fit;
  box.height *= fit;
  box.left = between(0, image.width - box.width);
  box.top = between(0, image.height - box.height);
  box.mirrored = augmentation.flip && between(0, 1) < 0.5;
  return box;
}

void Resample(const Image& image, const Box& box, int width, int height,
              uint8_t* out) {
  const Taps across(box.left, box.width, image.width, width);
  const Taps down(box.top, box.height, image.height, height);
  const int left = across.First(0);
  const int values = (across.First(width - 1) + across.count() - left) * kRgb;
  std::vector<float> row(values + 1);
  for (int y = 0; y < height; ++y) {
    std::ranges::fill(row, 0.0F);
    for (int tap = 0; tap < down.count(); ++tap) {
      const float weight = down.Weights(y)[tap];
      const uint8_t* source =
          &image.rgb[((static_cast<size_t>(down.First(y) + tap) * image.width) +
                      left) *
                     kRgb];
      for (int i = 0; i < values; ++i)
        row[i] += weight * static_cast<float>(source[i]);
    }
    for (int x = 0; x < width; ++x) {
      const int column = box.mirrored ? width - 1 - x : x;
      const float* source =
          &row[static_cast<size_t>(across.First(column) - left) * kRgb];
      const float* weights = across.Weights(column);
      Colour sum = {0.5, 0.5, 0.5, 0.5};
      for (int tap = 0; tap < across.count(); ++tap, source += kRgb) {
        Colour colour;
        std::memcpy(&colour, source, sizeof(colour));
        sum += colour * weights[tap];
      }
      for (int channel = 0; channel < kRgb; ++channel)
        *out++ = static_cast<uint8_t>(sum[channel]);
    }
  }
}

}  // namespace muster::trainer
