// The two c10d backends. Everything above them is the same on CPUs and GPUs.

#ifndef MUSTER_TRAINER_COLLECTIVES_BACKENDS_H_
#define MUSTER_TRAINER_COLLECTIVES_BACKENDS_H_

#include <chrono>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "trainer/launch.h"

namespace muster::trainer {

// Ours: sums and broadcasts of contiguous tensors, over a Mesh. They run on a
// thread of their own, so that they overlap the backward pass. Its name says
// which transports it uses.
c10::intrusive_ptr<c10d::Backend> MakeCpuBackend(
    const Launch& launch, c10d::Store& store,
    std::chrono::milliseconds timeout);

bool IsBuiltWithCuda();

// LibTorch's ProcessGroupNCCL, on the GPU of the local rank. Throws in a build
// without CUDA.
c10::intrusive_ptr<c10d::Backend> MakeNcclBackend(
    const Launch& launch, const c10::intrusive_ptr<c10d::Store>& store,
    std::chrono::milliseconds timeout);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_COLLECTIVES_BACKENDS_H_
