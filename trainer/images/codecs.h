// What decode.cc and the decoder of each format share. All throw BadImage.

#ifndef MUSTER_TRAINER_IMAGES_CODECS_H_
#define MUSTER_TRAINER_IMAGES_CODECS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "trainer/images/image.h"

namespace muster::trainer {

// As a decoder's `side`: stop after the header, and return no pixels.
inline constexpr int kSizeOnly = 0;

struct Decoded {
  Image image;
  std::string exif;
};

// Where the format allows it, these decode at a reduced scale that leaves the
// shorter side at least `side` pixels. What is transparent becomes white.
Decoded DecodeJpeg(std::string_view bytes, int side);
Decoded DecodePng(std::string_view bytes, int side);
Decoded DecodeWebp(std::string_view bytes, int side);
Decoded DecodeBmp(std::string_view bytes, int side);

// Empty in a build without libpng.
std::string EncodePng(const Image& image);

// From 1 to 8, as EXIF numbers them; 1 if it does not say.
int OrientationOf(std::string_view exif);

// An image of this size without its pixels. Throws if it is past the limit.
Image SizedImage(int64_t width, int64_t height);

// Turns a row of RGBA into RGB on white. `rgb` may be `rgba`.
void FlattenOnWhite(const uint8_t* rgba, size_t pixels, uint8_t* rgb);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_IMAGES_CODECS_H_
