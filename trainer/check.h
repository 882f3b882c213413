#ifndef MUSTER_TRAINER_CHECK_H_
#define MUSTER_TRAINER_CHECK_H_

#include "trainer/launch.h"

namespace muster::trainer {

// `muster-train check`: sums a tensor over all ranks, and throws if any number
// is wrong. Rank 0 says how they are connected, and how fast.
int CheckAllReduce(const Launch& launch);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_CHECK_H_
