// BMP is little more than a header before plain pixels, and has no codec
// library of its own.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "trainer/images/codecs.h"

namespace muster::trainer {
namespace {

constexpr size_t kFileHeaderBytes = 14;
constexpr size_t kMasksAt = 54;
enum Compression : uint8_t {
  kNone = 0,
  kRunsOf8 = 1,
  kRunsOf4 = 2,
  kMasks = 3
};

class BmpFile {
 public:
  explicit BmpFile(std::string_view bytes) : bytes_(bytes) {
    const size_t header_bytes = Number(kFileHeaderBytes, 4);
    const bool old = header_bytes == 12;  // OS/2's, with 16-bit sizes.
    const int64_t height =
        old ? int64_t{Number(20, 2)} : static_cast<int32_t>(Number(22, 4));
    size_ = SizedImage(Number(18, old ? 2 : 4), std::abs(height));
    top_first_ = height < 0;
    bits_ = Number(old ? 24 : 28, 2);
    compression_ = old ? uint32_t{kNone} : Number(30, 4);
    palette_at_ = kFileHeaderBytes + header_bytes;
    palette_step_ = old ? 3 : 4;
    if (compression_ > kMasks || bits_ > 32 ||
        (!std::has_single_bit(bits_) && bits_ != 24) ||
        (HasRuns() && bits_ != (compression_ == kRunsOf8 ? 8U : 4U)))
      throw BadImage("it is damaged, or a rare kind of BMP; save it as PNG");
    if (bits_ == 16) masks_ = {0x7c00, 0x3e0, 0x1f, 0};
    for (size_t i = 0;
         compression_ == kMasks && i < (header_bytes >= 56 ? 4 : 3); ++i)
      masks_[i] = Number(kMasksAt + (4 * i), 4);
  }

  const Image& size() const { return size_; }

  Image Read() const {
    const size_t start = Number(10, 4);
    const size_t row_bytes = ((size_t{bits_} * size_.width) + 31) / 32 * 4;
    // Before the memory is taken.
    if (!HasRuns()) Number(start + (row_bytes * size_.height) - 4, 1);
    Image image = size_;
    image.rgb.resize(static_cast<size_t>(image.width) * image.height * kRgb);
    if (HasRuns()) {
      ReadRuns(start, image);
      return image;
    }
    for (int y = 0; y < image.height; ++y) {
      for (int x = 0; x < image.width; ++x)
        Put(Packed(start + (row_bytes * y), x), x, y, image);
    }
    return image;
  }

 private:
  bool HasRuns() const {
    return compression_ == kRunsOf8 || compression_ == kRunsOf4;
  }

  uint32_t Number(size_t at, size_t bytes) const {
    if (at + bytes > bytes_.size())
      throw BadImage("the BMP data is damaged or cut short");
    uint32_t number = 0;
    bytes_.copy(reinterpret_cast<char*>(&number), bytes, at);
    return number;
  }

  // Of the pixels that begin at a byte.
  uint32_t Packed(size_t at, size_t index) const {
    const size_t bit = index * bits_;
    if (bits_ >= 8) return Number(at + (bit / 8), bits_ / 8);
    return Number(at + (bit / 8), 1) >> (8 - bits_ - (bit % 8)) &
           ((1U << bits_) - 1);
  }

  void Put(uint32_t pixel, int64_t x, int64_t y, Image& image) const {
    if (x >= image.width || y >= image.height) return;
    if (bits_ <= 8) pixel = Number(palette_at_ + (palette_step_ * pixel), 3);
    std::array<uint8_t, 4> rgba = {};
    for (size_t i = 0; i < rgba.size(); ++i)
      rgba[i] =
          masks_[i] == 0 ? 255 : uint64_t{pixel & masks_[i]} * 255 / masks_[i];
    const int64_t row = top_first_ ? y : image.height - 1 - y;
    FlattenOnWhite(rgba.data(), 1,
                   &image.rgb[((row * image.width) + x) * kRgb]);
  }

  void ReadRuns(size_t at, Image& image) const {
    for (int64_t x = 0, y = 0; y < image.height;) {
      const uint32_t count = Number(at, 1);
      const uint32_t code = Number(at + 1, 1);
      at += 2;
      if (count > 0) {
        for (uint32_t i = 0; i < count && x < image.width; ++i)
          Put(Packed(at - 1, i % (8 / bits_)), x++, y, image);
      } else if (code == 0) {  // The row's end.
        x = 0;
        ++y;
      } else if (code == 1) {  // The image's end.
        return;
      } else if (code == 2) {  // A jump.
        x += Number(at, 1);
        y += Number(at + 1, 1);
        at += 2;
      } else {  // That many plain pixels, padded to two bytes.
        for (uint32_t i = 0; i < code; ++i) Put(Packed(at, i), x++, y, image);
        at += ((code * bits_) + 15) / 16 * 2;
      }
    }
  }

  std::string_view bytes_;
  Image size_;
  bool top_first_;
  uint32_t bits_;
  uint32_t compression_;
  size_t palette_at_;
  size_t palette_step_;
  std::array<uint32_t, 4> masks_ = {0xff0000, 0xff00, 0xff, 0};  // RGBA.
};

}  // namespace

Decoded DecodeBmp(std::string_view bytes, int side) {
  const BmpFile file(bytes);
  return {side == kSizeOnly ? file.size() : file.Read()};
}

}  // namespace muster::trainer
