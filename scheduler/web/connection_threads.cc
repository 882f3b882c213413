#include "scheduler/web/connection_threads.h"

#include <system_error>
#include <thread>
#include <utility>

namespace muster::scheduler {
namespace {

constexpr int kMostConnections = 1024;

}  // namespace

bool ConnectionThreads::enqueue(std::function<void()> serve) {
  const absl::MutexLock lock(mutex_);
  if (running_ == kMostConnections) return false;
  try {
    std::thread([this, serve = std::move(serve)] {
      serve();
      const absl::MutexLock ending(mutex_);
      --running_;
    }).detach();
  } catch (const std::system_error&) {
    return false;
  }
  ++running_;
  return true;
}

void ConnectionThreads::shutdown() {
  const absl::MutexLock lock(
      mutex_,
      absl::Condition(+[](int* running) { return *running == 0; }, &running_));
}

}  // namespace muster::scheduler
