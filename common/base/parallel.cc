#include "common/base/parallel.h"

#include <sys/resource.h>
#include <unistd.h>

#include <mutex>
#include <thread>
#include <vector>

namespace muster {

absl::Status RunInParallel(size_t threads,
                           absl::FunctionRef<absl::Status()> work) {
  std::mutex mutex;
  absl::Status first_error;
  const auto run = [&] {
    const absl::Status status = work();
    const std::scoped_lock lock(mutex);
    first_error.Update(status);
  };
  std::vector<std::thread> helpers;
  while (helpers.size() + 1 < threads) helpers.emplace_back(run);
  run();
  for (std::thread& helper : helpers) helper.join();
  return first_error;
}

void YieldToOtherWork() {
  constexpr int kNiceness = 10;
  setpriority(PRIO_PROCESS, gettid(), kNiceness);
}

}  // namespace muster
