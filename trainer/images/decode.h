// Reads JPEG, PNG, WebP and BMP files, by their content rather than their
// names. Throws BadImage.

#ifndef MUSTER_TRAINER_IMAGES_DECODE_H_
#define MUSTER_TRAINER_IMAGES_DECODE_H_

#include <filesystem>

#include "trainer/images/image.h"

namespace muster::trainer {

struct ImageFacts {
  int shorter_side = 0;
  // The same for files with the same pixels, whatever notes they carry. A JPEG
  // shares it only with JPEGs that were not encoded again.
  uint64_t fingerprint = 0;
};

// Of a JPEG it reads only the start. It throws only for a bad header.
ImageFacts InspectImage(const std::filesystem::path& path);

// Upright, and scaled so that the shorter side has `side` pixels. It keeps the
// middle of the longer side, at most `most_aspect` times as long.
Image ReadImage(const std::filesystem::path& path, int side,
                double most_aspect);

struct SqueezedImage {
  Image square;
  float aspect = 1;  // Its true width over its height.
};
// The same part of the image, pressed into a square.
SqueezedImage ReadSqueezedImage(const std::filesystem::path& path, int side,
                                double most_aspect);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_IMAGES_DECODE_H_
