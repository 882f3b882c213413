#ifndef MUSTER_TRAINER_LOOP_TRAINING_STATE_H_
#define MUSTER_TRAINER_LOOP_TRAINING_STATE_H_

#include <cstdint>

#include "trainer/collectives/group.h"
#include "trainer/export/scores.h"
#include "trainer/loop/optimizer.h"
#include "trainer/models/classifier.h"

namespace muster::trainer {

// All that a checkpoint holds. The learning rate, the order of the images and
// all that is random follow from the position and the seed.
class TrainingState {
 public:
  // `keeps_best` makes room for a copy of the model.
  TrainingState(const Classifier& model, const Optimizer& optimizer,
                bool keeps_best);
  TrainingState(const TrainingState&) = delete;
  TrainingState& operator=(const TrainingState&) = delete;

  // They share their memory with the model, the optimizer and the members
  // below.
  const NamedTensors& tensors() const { return tensors_; }

  // Whether the scores are better than the best one's, or there is none yet.
  bool IsBest(const Scores& scores) const;
  void KeepAsBest(int64_t epoch, const Scores& scores);
  void RestoreBest() const;

  // What the position and the split go by. They are 0 before the first step.
  int64_t batch = 0;
  int64_t seed = 0;
  int64_t images = 0;

  int64_t total_steps = 0;
  int64_t epochs_done = 0;
  int64_t images_into_epoch = 0;
  int64_t best_epoch = 0;  // From 1; 0 before the first.
  // These count over all attempts. The last three are of the steps alone.
  double seconds = 0;
  int64_t images_timed = 0;
  double step_seconds = 0;
  double input_seconds = 0;
  double communication_seconds = 0;

 private:
  const NamedTensors model_;
  NamedTensors tensors_;
  double best_accuracy_ = 0;
  double best_loss_ = 0;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_LOOP_TRAINING_STATE_H_
