#ifndef MUSTER_TRAINER_RUN_H_
#define MUSTER_TRAINER_RUN_H_

#include "trainer/launch.h"
#include "trainer/options.h"

namespace muster::trainer {

// All that muster-train does: reads the data, trains, scores, and on rank 0
// prints the progress and writes the results. Returns the exit status.
int Run(const Options& options, const Launch& launch);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_RUN_H_
