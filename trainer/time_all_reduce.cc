// muster-time-all-reduce DEVICE BYTES...: one rank of the benchmark. Rank 0
// prints the median seconds of a sum of each size, a line each.

#include <ATen/ops/zeros.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <iostream>

#include "trainer/collectives/group.h"
#include "trainer/error.h"
#include "trainer/options.h"
#include "trainer/program.h"

namespace muster::trainer {
namespace {

// As bench/_torch_all_reduce.py does it.
double MedianSeconds(const Group& group, int64_t bytes) {
  const at::Tensor values = at::zeros({bytes / 4}, group.device());
  std::vector<double> times(bytes < (1 << 20) ? 2000 : 60);
  for (double& seconds : times) {
    const auto start = std::chrono::steady_clock::now();
    group.Sum(values);
    if (values.is_cuda()) values[0].item<float>();  // Waits for the device.
    seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
            .count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

int TimeAllReduces(const std::vector<std::string>& words) {
  if (words.size() < 2)
    throw InputError("usage: muster-time-all-reduce cpu|cuda BYTES...");
  const Group group(Launch::From(), words.front());
  for (auto size = words.begin() + 1; size != words.end(); ++size) {
    const double seconds =
        MedianSeconds(group, ParseWholeNumber(*size, 4, 1 << 30));
    if (group.rank() == 0) std::cout << seconds << "\n";
  }
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace muster::trainer

int main(int argc, char** argv) {
  return muster::trainer::RunProgram("muster-time-all-reduce", [&] {
    return muster::trainer::TimeAllReduces({argv + 1, argv + argc});
  });
}
