#include "trainer/hardware.h"

#include <memory>
#include <stdexcept>

#ifdef USE_C10D_NCCL
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#endif

namespace muster::trainer {
namespace {

bool CpuHasBfloat16() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512bf16") != 0;
#else
  return false;
#endif
}

}  // namespace

#ifdef USE_C10D_NCCL

bool IsBuiltWithCuda() { return true; }

bool HasBfloat16(c10::Device device) {
  return device.is_cuda()
             ? at::cuda::getDeviceProperties(device.index())->major >= 8
             : CpuHasBfloat16();
}

std::function<void()> CaptureCudaGraph(const std::function<void()>& work) {
  const auto graph = std::make_shared<at::cuda::CUDAGraph>();
  c10::cuda::getCurrentCUDAStream().synchronize();
  // The default stream cannot be recorded. The other pool is the loader's.
  const c10::cuda::CUDAStream stream =
      c10::cuda::getStreamFromPool(/*isHighPriority=*/true);
  const c10::cuda::CUDAStreamGuard on_stream(stream);
  // The libraries choose their kernels and take their memory in the first runs.
  for (int run = 0; run < 3; ++run) work();
  stream.synchronize();
  // The graph takes memory of its own, and none can be freed while it records.
  c10::cuda::CUDACachingAllocator::emptyCache();
  // The loader's threads go on copying meanwhile.
  graph->capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
  work();
  graph->capture_end();
  stream.synchronize();
  return [graph] { graph->replay(); };
}

#else

bool IsBuiltWithCuda() { return false; }

bool HasBfloat16(c10::Device /*device*/) { return CpuHasBfloat16(); }

std::function<void()> CaptureCudaGraph(const std::function<void()>& /*work*/) {
  throw std::runtime_error(
      "this is a CPU-only build, which has no CUDA graphs");
}

#endif

}  // namespace muster::trainer
