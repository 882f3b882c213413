// Keeps the images that are scored apart from those that are trained on.
#ifndef MUSTER_TRAINER_DATA_HOLD_OUT_H_
#define MUSTER_TRAINER_DATA_HOLD_OUT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "trainer/data/image_folder.h"

namespace muster::trainer {

// Moves a part of each class from `train` to `validation`: at least one image,
// but never the last. The seed and a file's name decide, so most files stay on
// their side when others are added. Copies go by the name of the first.
void HoldOut(double part, uint64_t seed, ImageFolder& folder);

// Takes each image out of `test` and `validation` of which an earlier one is a
// copy, going by the order train, test, validation. Returns their paths.
std::vector<std::string> DropScoredCopies(ImageFolder& folder);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_HOLD_OUT_H_
