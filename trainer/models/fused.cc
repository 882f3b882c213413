#include "trainer/models/fused.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/TensorIterator.h>
#include <ATen/autocast_mode.h>
#include <torch/csrc/autograd/custom_function.h>

#include <algorithm>
#include <functional>

#include "trainer/models/cpu_loops.h"

namespace muster::trainer {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr auto kChannelsLast = at::MemoryFormat::ChannelsLast;

bool IsFloatOnCpu(const at::Tensor& x) {
  return x.is_cpu() && x.scalar_type() == at::kFloat &&
         !at::autocast::is_autocast_enabled(at::kCPU);
}

// Calls `work(part, image)`, with a part of the images for each of LibTorch's
// threads. at::parallel_for would need this file to be built with its OpenMP.
void ForEachImage(int64_t images, int64_t parts,
                  const std::function<void(int64_t, int64_t)>& work) {
  const at::Tensor numbers = at::arange(parts, at::kLong);
  at::TensorIteratorConfig().add_input(numbers).build().for_each(
      [&](char** data, const int64_t* /*strides*/, int64_t count) {
        for (const int64_t part :
             std::span(reinterpret_cast<int64_t*>(data[0]), count)) {
          for (int64_t image = images * part / parts;
               image < images * (part + 1) / parts; ++image)
            work(part, image);
        }
      },
      /*grain_size=*/1);
}

template <typename Value = float>
Value* RowOf(const at::Tensor& tensor, int64_t row) {
  return tensor.data_ptr<Value>() + (row * (tensor.numel() / tensor.size(0)));
}

PooledShape ShapeOf(const at::Tensor& x, const at::Tensor& weight) {
  return {x.size(2), x.size(3), weight.size(1), weight.size(0), weight.size(2)};
}

struct FusedConvolution : torch::autograd::Function<FusedConvolution> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x,
                            const at::Tensor& weight, const at::Tensor& bias) {
    const PooledShape shape = ShapeOf(x, weight);
    const at::Tensor convolved =
        at::conv2d(x, weight, bias).contiguous(kChannelsLast);
    at::Tensor pooled = at::empty(
        {x.size(0), shape.outputs, shape.pooled_height(), shape.pooled_width()},
        at::kFloat, kChannelsLast);
    const at::Tensor corners = at::empty_like(pooled, at::kByte);
    ForEachImage(
        x.size(0), at::get_num_threads(), [&](int64_t /*part*/, int64_t image) {
          PoolAndRelu(shape, RowOf(convolved, image), RowOf(pooled, image),
                      RowOf<uint8_t>(corners, image));
        });
    context->save_for_backward({x, weight, corners});
    return pooled;
  }

  static variable_list backward(AutogradContext* context,
                                const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const at::Tensor x = saved[0].contiguous(kChannelsLast);
    const at::Tensor weight = saved[1].contiguous(kChannelsLast);
    const at::Tensor gradient = gradients[0].contiguous(kChannelsLast);
    const PooledShape shape = ShapeOf(x, weight);
    const int64_t parts = at::get_num_threads();
    const at::Tensor for_x = at::empty_like(x);
    const at::Tensor for_weight = at::zeros(
        {parts, shape.outputs, shape.kernel, shape.kernel, shape.inputs});
    const at::Tensor for_bias = at::zeros({parts, shape.outputs});
    ForEachImage(x.size(0), parts, [&](int64_t part, int64_t image) {
      std::fill(RowOf(for_x, image), RowOf(for_x, image + 1), 0.0F);
      BackThroughPooled(shape, RowOf(x, image), weight.data_ptr<float>(),
                        RowOf<uint8_t>(saved[2], image), RowOf(gradient, image),
                        {RowOf(for_x, image), RowOf(for_weight, part),
                         RowOf(for_bias, part)});
    });
    return {for_x, for_weight.sum(0).permute({0, 3, 1, 2}), for_bias.sum(0)};
  }
};

}  // namespace

at::Tensor ConvolvePoolRelu(const at::Tensor& x, const at::Tensor& weight,
                            const at::Tensor& bias) {
  if (IsFloatOnCpu(x)) return FusedConvolution::apply(x, weight, bias);
  return at::max_pool2d(at::conv2d(x, weight, bias), 2).relu_();
}

at::Tensor Dropout(const at::Tensor& x, double part) {
  if (!IsFloatOnCpu(x)) return at::dropout(x, part, /*train=*/true);
  const at::Tensor mask = at::empty_like(x);
  FillDropoutMask(at::empty({}, at::kLong).random_().item<int64_t>(), part,
                  std::span(mask.data_ptr<float>(), mask.numel()));
  return x * mask;
}

}  // namespace muster::trainer
