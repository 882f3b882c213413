#ifndef MUSTER_TRAINER_LOOP_EVALUATE_H_
#define MUSTER_TRAINER_LOOP_EVALUATE_H_

#include <vector>

#include "trainer/collectives/group.h"
#include "trainer/data/dataset.h"
#include "trainer/loop/recipe.h"
#include "trainer/models/classifier.h"

namespace muster::trainer {

// One for each sample, in float32, with rank 0's buffers. The ranks divide the
// samples among them, and all get the whole result.
std::vector<Prediction> Evaluate(Classifier& model, const Dataset& data,
                                 const Recipe& recipe, const Group& group);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_LOOP_EVALUATE_H_
