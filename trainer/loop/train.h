// The data-parallel training loop, the same on every device.

#ifndef MUSTER_TRAINER_LOOP_TRAIN_H_
#define MUSTER_TRAINER_LOOP_TRAIN_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "trainer/checkpoint/checkpointer.h"
#include "trainer/collectives/group.h"
#include "trainer/data/dataset.h"
#include "trainer/loop/recipe.h"
#include "trainer/models/classifier.h"

namespace muster::trainer {

// Parts of the time in steps, as rank 0's loop saw it. They add up to 1.
struct TimeShares {
  double input = 0;  // Waiting for a batch.
  double compute = 0;
  double communication = 0;  // Which includes waiting for a slower rank.
};

struct Progress {
  int64_t epoch = 0;  // From 1.
  int64_t steps_done = 0;
  int64_t total_steps = 0;
  double loss = 0;  // The mean over all ranks, since the last Progress.
  double learning_rate = 0;
  // Over all ranks, and over the time spent in steps alone.
  double images_per_second = 0;
  TimeShares time_shares;
  bool ends_epoch = false;
  std::optional<Scores> validation;  // At the end of an epoch.
  bool resumed = false;  // This was the first step after a checkpoint.
};

struct Outcome {
  enum Ending : uint8_t { kFinished, kOutOfPatience, kOutOfTime, kSignalled };

  Ending ending = kFinished;
  Progress last;
  // Unless SIGTERM ended it, the model now has the weights of this epoch.
  int64_t epoch_kept = 0;
  bool validation_chose = false;
  std::optional<double> last_accuracy;  // On validation, of the last weights.
  std::vector<Prediction> validation;   // By the weights that were kept.
};

// Minimises the cross-entropy. Every rank calls it with its own copy of the
// model, and all start from rank 0's weights, or from the checkpoint.
// `on_progress` runs on every rank at the same steps. Throws InputError if the
// loss is no longer a number.
Outcome Train(Classifier& model, const Splits& data, const Recipe& recipe,
              const Group& group,
              const std::function<void(const Progress&)>& on_progress = nullptr,
              Checkpointer* checkpointer = nullptr);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_LOOP_TRAIN_H_
