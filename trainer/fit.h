#ifndef MUSTER_TRAINER_FIT_H_
#define MUSTER_TRAINER_FIT_H_

#include <filesystem>

#include "trainer/collectives/group.h"
#include "trainer/data/dataset.h"
#include "trainer/launch.h"
#include "trainer/loop/recipe.h"
#include "trainer/models/classifier.h"

namespace muster::trainer {

// Train, with all that a job needs around it: it resumes, saves checkpoints,
// prints and reports its progress, scores the model, and leaves the results in
// `out`. The samples that it scores have chosen nothing. Every rank calls it.
// Returns the exit status.
int Fit(Classifier& model, const Splits& data, const Recipe& recipe,
        const Launch& launch, const Group& group,
        const std::filesystem::path& out);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_FIT_H_
