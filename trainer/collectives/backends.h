// The two c10d backends. Everything above them is the same on CPUs and GPUs.

#ifndef MUSTER_TRAINER_COLLECTIVES_BACKENDS_H_
#define MUSTER_TRAINER_COLLECTIVES_BACKENDS_H_

#include <chrono>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "trainer/collectives/rendezvous.h"
#include "trainer/launch.h"

namespace muster::trainer {

// Ours: sums and broadcasts of contiguous tensors, over a Mesh. Between nodes
// they run on a thread of their own, so that the backward pass goes on while
// the network works. Within one node they are all computation, so the caller
// does them, and the time is added to `held_up`. Its name says which transports
// it uses.
c10::intrusive_ptr<c10d::Backend> MakeCpuBackend(
    const Launch& launch, const RendezvousStore& store,
    std::chrono::milliseconds timeout, std::chrono::nanoseconds& held_up);

// LibTorch's ProcessGroupNCCL, on the current GPU. Throws in a build
// without CUDA.
c10::intrusive_ptr<c10d::Backend> MakeNcclBackend(
    const Launch& launch, const c10::intrusive_ptr<c10d::Store>& store,
    std::chrono::milliseconds timeout);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_COLLECTIVES_BACKENDS_H_
