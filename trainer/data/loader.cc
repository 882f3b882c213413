#include "trainer/data/loader.h"

#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

namespace muster::trainer {

Loader::Loader(const Dataset& data, int64_t count,
               std::function<Request(int64_t)> request, at::Device device,
               int workers)
    : data_(data),
      count_(count),
      request_(std::move(request)),
      device_(device) {
  while (std::ssize(workers_) < std::min<int64_t>(workers, count))
    workers_.emplace_back([this, workers](const std::stop_token& stop) {
      Work(stop, workers + 1);
    });
}

Batch Loader::Next() {
  std::unique_lock lock(mutex_);
  if (workers_.empty()) NextTask()();
  changed_.wait(lock, [this] { return !ahead_.empty(); });
  std::future<Batch> next = std::move(ahead_.front());
  ahead_.pop_front();
  lock.unlock();
  changed_.notify_all();
  Batch batch = next.get();
  if (device_.is_cuda()) {
    // Or their memory would be free for the next copy while still in use here.
    const c10::Stream stream =
        c10::impl::VirtualGuardImpl(at::kCUDA).getStream(device_);
    for (const at::Tensor& tensor : {batch.inputs, batch.labels, batch.boxes}) {
      if (tensor.defined()) tensor.record_stream(stream);
    }
  }
  return batch;
}

std::packaged_task<Batch()> Loader::NextTask() {
  std::packaged_task<Batch()> task(
      [this, request = request_(requested_++)] { return Make(request); });
  ahead_.push_back(task.get_future());
  return task;
}

Batch Loader::Make(const Request& request) const {
  if (!device_.is_cuda())
    return data_.GetOn(device_, request.indices, request.seed);
  // One for each thread, since CUDA's allocator keeps memory for each stream.
  thread_local const c10::Stream kStream =
      c10::impl::VirtualGuardImpl(at::kCUDA).getStreamFromGlobalPool(device_);
  const c10::StreamGuard on_stream(kStream);
  Batch batch = data_.GetOn(device_, request.indices, request.seed);
  kStream.synchronize();
  return batch;
}

void Loader::Work(const std::stop_token& stop, size_t most_ahead) {
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop, [&] {
          return requested_ < count_ && ahead_.size() < most_ahead;
        }))
      return;
    std::packaged_task<Batch()> task = NextTask();
    lock.unlock();
    changed_.notify_all();
    task();
  }
}

}  // namespace muster::trainer
