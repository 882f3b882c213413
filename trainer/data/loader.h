#ifndef MUSTER_TRAINER_DATA_LOADER_H_
#define MUSTER_TRAINER_DATA_LOADER_H_

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "trainer/data/dataset.h"

namespace muster::trainer {

// Makes batches ahead of their use, on worker threads, and hands them out in
// order. For a GPU a worker also copies its batch there, from pinned memory and
// on a stream of its own, while the last one is trained on.
class Loader {
 public:
  struct Request {
    std::vector<int64_t> indices;
    std::optional<uint64_t> seed;
  };

  // `request` is asked for batches 0 to `count` - 1 in order, by one thread at
  // a time. Without workers, Next makes each batch itself.
  Loader(const Dataset& data, int64_t count,
         std::function<Request(int64_t)> request, at::Device device,
         int workers);

  // On the device, for ModelInputs. Throws what the data set threw.
  Batch Next();

 private:
  std::packaged_task<Batch()> NextTask();
  Batch Make(const Request& request) const;
  void Work(const std::stop_token& stop, size_t most_ahead);

  const Dataset& data_;
  const int64_t count_;
  const std::function<Request(int64_t)> request_;
  const at::Device device_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  int64_t requested_ = 0;
  std::deque<std::future<Batch>> ahead_;
  std::vector<std::jthread> workers_;  // Last, so that they stop first.
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_LOADER_H_
