// What each step does, as pure functions of the seed and the step: any rank can
// work out any step, and the global batch does not depend on the number of
// ranks.

#ifndef MUSTER_TRAINER_LOOP_PLAN_H_
#define MUSTER_TRAINER_LOOP_PLAN_H_

#include <cstdint>
#include <span>
#include <vector>

#include "trainer/loop/recipe.h"

namespace muster::trainer {

// The order in which an epoch takes the images. Epochs count from 0.
std::vector<int64_t> EpochOrder(const Recipe& recipe, int64_t epoch,
                                int64_t images);

// A rank's part of the items. Parts differ in size by one at most, and each
// item is in exactly one. The larger ones come first.
std::span<const int64_t> ShareOf(std::span<const int64_t> items, int rank,
                                 int world_size);

// Rises in a line during the warm-up, and falls along a
// cosine.
double LearningRate(const Recipe& recipe, int64_t step, int64_t total_steps);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_LOOP_PLAN_H_
