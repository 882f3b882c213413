#ifndef MUSTER_TRAINER_IMAGES_IMAGE_H_
#define MUSTER_TRAINER_IMAGES_IMAGE_H_

#include <cstdint>
#include <stdexcept>
#include <vector>

namespace muster::trainer {

inline constexpr int kRgb = 3;

struct Image {
  int width = 0;
  int height = 0;
  std::vector<uint8_t> rgb;  // Row by row from the top.
};

// Pixels that belong to someone else.
struct ImageView {
  ImageView(int width, int height, const uint8_t* rgb)
      : width(width), height(height), rgb(rgb) {}
  ImageView(const Image& image)  // NOLINT(google-explicit-constructor)
      : ImageView(image.width, image.height, image.rgb.data()) {}

  int width;
  int height;
  const uint8_t* rgb;
};

// One file cannot be used. The message is the cause, without the file's name.
class BadImage : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Its bytes could not be had.
class UnreadableFile : public BadImage {
 public:
  using BadImage::BadImage;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_IMAGES_IMAGE_H_
