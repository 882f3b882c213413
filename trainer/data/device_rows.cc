#include "trainer/data/device_rows.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/empty_strided.h>
#include <ATen/ops/from_blob.h>
#include <c10/util/accumulate.h>

#include <cstring>

#include "trainer/hardware.h"

namespace muster::trainer {
namespace {

at::Tensor IndicesOn(at::Device device, std::span<const int64_t> indices) {
  return Upload(at::from_blob(const_cast<int64_t*>(indices.data()),
                              {std::ssize(indices)}, at::kLong),
                device);
}

}  // namespace

at::Tensor Upload(const at::Tensor& tensor, at::Device device) {
  if (tensor.device() == device) return tensor;
  const at::Tensor dense =
      tensor.is_non_overlapping_and_dense() ? tensor : tensor.contiguous();
  // Tensor::pin_memory would start a team of OpenMP threads in each worker.
  const at::Tensor pinned = at::empty_strided(
      dense.sizes(), dense.strides(), dense.options().pinned_memory(true));
  std::memcpy(pinned.data_ptr(), dense.const_data_ptr(), dense.nbytes());
  return pinned.to(device, /*non_blocking=*/true);
}

std::vector<int64_t> DeviceRows::ShapeOf(int64_t rows) const {
  std::vector<int64_t> shape = shape_;
  shape.insert(shape.begin(), rows);
  return shape;
}

void DeviceRows::KeepOn(at::Device device, int64_t most_bytes) {
  const std::vector<int64_t> shape = ShapeOf(std::ssize(is_kept_));
  if (keeps_ || c10::multiply_integers(shape) > most_bytes) return;
  kept_ = at::empty(shape, at::TensorOptions(device).dtype(at::kByte));
  // This stream may still be using that memory, and others will write to it.
  WaitForStream(device);
  keeps_ = true;
}

at::Tensor DeviceRows::Send(at::Device device, std::span<const int64_t> indices,
                            const Fill& fill,
                            std::vector<int64_t>& whole) const {
  const at::Tensor rows =
      at::empty(ShapeOf(std::ssize(indices)),
                at::TensorOptions(at::kByte).pinned_memory(device.is_cuda()));
  auto* out = rows.data_ptr<uint8_t>();
  for (const int64_t index : indices) {
    if (fill(index, out)) whole.push_back(index);
    out += rows.stride(0);
  }
  return rows.to(device, /*non_blocking=*/true);
}

at::Tensor DeviceRows::Gather(at::Device device,
                              std::span<const int64_t> indices,
                              const Fill& fill) {
  std::vector<int64_t> whole;
  if (!keeps_ || kept_.device() != device)
    return Send(device, indices, fill, whole);
  std::vector<int64_t> missing;
  for (const int64_t index : indices) {
    if (!is_kept_.at(index)) missing.push_back(index);
  }
  if (!missing.empty()) {
    kept_.index_copy_(0, IndicesOn(device, missing),
                      Send(device, missing, fill, whole));
    WaitForStream(device);  // Before another stream may count on them.
    for (const int64_t index : whole) is_kept_[index] = true;
  }
  return kept_.index_select(0, IndicesOn(device, indices));
}

}  // namespace muster::trainer
