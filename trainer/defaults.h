#ifndef MUSTER_TRAINER_DEFAULTS_H_
#define MUSTER_TRAINER_DEFAULTS_H_

#include <cstdint>

#include "trainer/options.h"

namespace muster::trainer {

// What the defaults depend on.
struct DefaultsContext {
  bool photos = true;  // Rather than IDX files.
  int64_t training_images = 0;
  int usual_side = 0;  // The median of the images' shorter sides.
  bool gpu = false;
  bool has_bfloat16 = false;
  int cpus = 1;  // This rank's.
  int ranks = 1;
  // Of the checkpoint that the run resumes from, or 0.
  int64_t resumed_batch = 0;
};

// Fills in each option that the user left open.
Options ChooseDefaults(Options options, const DefaultsContext& context);

double DefaultLearningRate(const Options& options);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DEFAULTS_H_
