// With nccl_backend.cc, all that differs between the CPU and the CUDA build.

#ifndef MUSTER_TRAINER_HARDWARE_H_
#define MUSTER_TRAINER_HARDWARE_H_

#include <c10/core/Device.h>

#include <functional>

namespace muster::trainer {

bool IsBuiltWithCuda();

// Whether the device computes in bfloat16 itself, rather than by converting.
bool HasBfloat16(c10::Device device);

// Runs `work` a few times, and then records it. What it returns repeats the
// same kernels on the same memory. Throws in a build without CUDA.
std::function<void()> CaptureCudaGraph(const std::function<void()>& work);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_HARDWARE_H_
