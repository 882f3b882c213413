// With nccl_backend.cc, all that differs between the CPU and the CUDA build.

#ifndef MUSTER_TRAINER_HARDWARE_H_
#define MUSTER_TRAINER_HARDWARE_H_

#include <c10/core/Device.h>

#include <cstdint>
#include <functional>

namespace muster::trainer {

bool IsBuiltWithCuda();

// Makes it this thread's GPU. Throws in a build without CUDA.
c10::Device UseGpu(int index);

// Until the device has done what is on this thread's stream.
void WaitForStream(c10::Device device);

// How much of a GPU a data set may take: a quarter of what is free. 0 for a
// CPU.
int64_t SpareDeviceBytes(c10::Device device);

// Whether the device computes in bfloat16 itself, rather than by converting.
bool HasBfloat16(c10::Device device);

// Runs `work` a few times, and then records it. What it returns repeats the
// same kernels on the same memory. A CPU does `work` itself each time, so that
// the code around a graph can be tested without a GPU.
std::function<void()> CaptureGraph(c10::Device device,
                                   const std::function<void()>& work);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_HARDWARE_H_
