#include "trainer/collectives/backends.h"

#ifdef USE_C10D_NCCL
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
#endif

namespace muster::trainer {

#ifdef USE_C10D_NCCL

c10::intrusive_ptr<c10d::Backend> MakeNcclBackend(
    const Launch& launch, const c10::intrusive_ptr<c10d::Store>& store,
    std::chrono::milliseconds timeout) {
  auto options = c10d::ProcessGroupNCCL::Options::create();
  options->timeout = timeout;
  return c10::make_intrusive<c10d::ProcessGroupNCCL>(
      store, launch.rank, launch.world_size, std::move(options));
}

#else

c10::intrusive_ptr<c10d::Backend> MakeNcclBackend(
    const Launch& /*launch*/, const c10::intrusive_ptr<c10d::Store>& /*store*/,
    std::chrono::milliseconds /*timeout*/) {
  throw std::runtime_error("this is a CPU-only build, which has no NCCL");
}

#endif

}  // namespace muster::trainer
