#include "trainer/hardware.h"

#include <memory>
#include <stdexcept>

#ifdef USE_C10D_NCCL
#include <ATen/Context.h>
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

// The libraries choose their kernels and take their memory in the first runs.
void WarmUp(const std::function<void()>& work) {
  for (int run = 0; run < 3; ++run) work();
}

}  // namespace

#ifdef USE_C10D_NCCL

bool IsBuiltWithCuda() { return true; }

bool HasBfloat16(c10::Device device) {
  return device.is_cuda()
             ? at::cuda::getDeviceProperties(device.index())->major >= 8
             : CpuHasBfloat16();
}

c10::Device UseGpu(int index) {
  c10::cuda::set_device(static_cast<c10::DeviceIndex>(index));
  // A run has few shapes, so timing cuDNN's kernels for each soon pays.
  at::globalContext().setBenchmarkCuDNN(true);
  return {c10::kCUDA, static_cast<c10::DeviceIndex>(index)};
}

void WaitForStream(c10::Device device) {
  if (device.is_cuda())
    c10::cuda::getCurrentCUDAStream(device.index()).synchronize();
}

int64_t SpareDeviceBytes(c10::Device device) {
  if (!device.is_cuda()) return 0;
  const c10::cuda::CUDAGuard on_device(device);
  size_t free = 0;
  size_t total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  return static_cast<int64_t>(free / 4);
}

std::function<void()> CaptureGraph(c10::Device device,
                                   const std::function<void()>& work) {
  if (!device.is_cuda()) {
    WarmUp(work);
    return work;
  }
  const auto graph = std::make_shared<at::cuda::CUDAGraph>();
  c10::cuda::getCurrentCUDAStream().synchronize();
  // The default stream cannot be recorded. The other pool is the loader's.
  const c10::cuda::CUDAStream stream =
      c10::cuda::getStreamFromPool(/*isHighPriority=*/true);
  const c10::cuda::CUDAStreamGuard on_stream(stream);
  WarmUp(work);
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

c10::Device UseGpu(int /*index*/) {
  throw std::runtime_error("this is a CPU-only build, which cannot use a GPU");
}

void WaitForStream(c10::Device /*device*/) {}

int64_t SpareDeviceBytes(c10::Device /*device*/) { return 0; }

std::function<void()> CaptureGraph(c10::Device /*device*/,
                                   const std::function<void()>& work) {
  WarmUp(work);
  return work;
}

#endif

}  // namespace muster::trainer
