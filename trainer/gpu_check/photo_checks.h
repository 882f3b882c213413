#ifndef MUSTER_TRAINER_GPU_CHECK_PHOTO_CHECKS_H_
#define MUSTER_TRAINER_GPU_CHECK_PHOTO_CHECKS_H_

#include "trainer/gpu_check/checker.h"

namespace muster::trainer {

// The way that photos take to a GPU and through a step, on made-up ones.
void CheckPhotos(Checker& checker);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_GPU_CHECK_PHOTO_CHECKS_H_
