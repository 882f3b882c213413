// Layers that are quicker than LibTorch's in float32 on a CPU. Otherwise they
// are LibTorch's.

#ifndef MUSTER_TRAINER_MODELS_FUSED_H_
#define MUSTER_TRAINER_MODELS_FUSED_H_

#include <ATen/core/Tensor.h>

namespace muster::trainer {

// relu(max_pool2d(conv2d(x, weight, bias), 2))
at::Tensor ConvolvePoolRelu(const at::Tensor& x, const at::Tensor& weight,
                            const at::Tensor& bias);

// In training. It draws from LibTorch's generator, so at::manual_seed decides
// it.
at::Tensor Dropout(const at::Tensor& x, double part);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_MODELS_FUSED_H_
