// Brings samples to a device. Copies go on the calling thread's stream.

#ifndef MUSTER_TRAINER_DATA_DEVICE_ROWS_H_
#define MUSTER_TRAINER_DATA_DEVICE_ROWS_H_

#include <ATen/core/Tensor.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace muster::trainer {

// Copies a tensor of the CPU, through pinned memory, and does not wait.
at::Tensor Upload(const at::Tensor& tensor, at::Device device);

// The bytes of a data set's samples, all of one shape. Once told to keep them
// on the device, it sends each there only once. Any thread may call Gather.
class DeviceRows {
 public:
  // Writes a sample's bytes. Returns false for a stand-in, which is not kept.
  using Fill = std::function<bool(int64_t index, uint8_t* out)>;

  DeviceRows(int64_t count, std::vector<int64_t> shape)
      : shape_(std::move(shape)), is_kept_(count) {}

  // Does nothing if they would take more than `most_bytes`, or are kept
  // already.
  void KeepOn(at::Device device, int64_t most_bytes);

  at::Tensor Gather(at::Device device, std::span<const int64_t> indices,
                    const Fill& fill);

 private:
  std::vector<int64_t> ShapeOf(int64_t rows) const;
  // Adds the indices of those that are no stand-ins to `whole`.
  at::Tensor Send(at::Device device, std::span<const int64_t> indices,
                  const Fill& fill, std::vector<int64_t>& whole) const;

  const std::vector<int64_t> shape_;
  std::atomic<bool> keeps_ = false;  // Set after `kept_`.
  at::Tensor kept_;
  std::vector<std::atomic<bool>> is_kept_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_DEVICE_ROWS_H_
