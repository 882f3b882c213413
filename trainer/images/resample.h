#ifndef MUSTER_TRAINER_IMAGES_RESAMPLE_H_
#define MUSTER_TRAINER_IMAGES_RESAMPLE_H_

#include <cstdint>

#include "trainer/images/image.h"

namespace muster::trainer {

// A part of an image, in pixels from its top left corner.
struct Box {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;
  bool mirrored = false;
};

// The largest box in the middle that has the shape of `width` by `height`.
Box MiddleOf(const Image& image, int width, int height);

// What training sees of an image.
struct Augmentation {
  double least_area = 0.35;  // Of a random box, as a part of the image's.
  bool flip = true;
};
// Of an image of that `aspect` which is squeezed into a square. The same for
// the same seed, on any machine.
Box RandomBox(int side, double aspect, const Augmentation& augmentation,
              uint64_t seed);

// Scales the box to `width` by `height` pixels of RGB at `out`, with the filter
// that Pillow calls bilinear.
void Resample(ImageView image, const Box& box, int width, int height,
              uint8_t* out);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_IMAGES_RESAMPLE_H_
