// The data-parallel training loop, the same on every device.

#ifndef MUSTER_TRAINER_LOOP_TRAIN_H_
#define MUSTER_TRAINER_LOOP_TRAIN_H_

#include <cstdint>
#include <functional>

#include "trainer/checkpoint/checkpointer.h"
#include "trainer/collectives/group.h"
#include "trainer/data/dataset.h"
#include "trainer/export/report.h"
#include "trainer/models/models.h"
#include "trainer/options.h"

namespace muster::trainer {

struct Progress {
  int64_t epoch = 0;  // From 1.
  int64_t steps_done = 0;
  int64_t total_steps = 0;
  double loss = 0;  // The mean over all ranks, since the last Progress.
  double learning_rate = 0;
  // Over all ranks, and over the time spent in steps alone.
  double images_per_second = 0;
  bool ends_epoch = false;
  bool resumed = false;  // This was the first step after a checkpoint.
  bool stopped = false;  // By SIGTERM, with steps left to do.
};

// Trains by SGD with Nesterov momentum, on the cross-entropy. Every rank calls
// it with its own copy of the model, and all start from rank 0's weights, or
// from the checkpoint. `on_progress` runs on every rank at the same steps, so
// it may call Evaluate. Returns the last Progress.
Progress Train(
    Classifier& model, const Dataset& data, const Schedule& schedule,
    const Group& group,
    const std::function<void(const Progress&)>& on_progress = nullptr,
    Checkpointer* checkpointer = nullptr);

// The ranks divide the images among them, and all get the whole result.
Confusion Evaluate(Classifier& model, const Dataset& data, int64_t classes,
                   const Group& group);

// A checksum of each rank's weights, by rank.
std::vector<uint64_t> WeightChecksums(const Classifier& model,
                                      const Group& group);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_LOOP_TRAIN_H_
