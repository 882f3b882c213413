#include "trainer/check.h"

#include <ATen/ops/full.h>

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <stdexcept>

#include "trainer/collectives/group.h"

namespace muster::trainer {

int CheckAllReduce(const Launch& launch) {
  constexpr int64_t kMebibytes = 16;
  const Group group(launch);
  const int wanted = group.size() * (group.size() + 1) / 2;
  std::chrono::milliseconds time{};
  // The first round makes the connections.
  for (int round = 0; round < 2; ++round) {
    const at::Tensor values =
        at::full({kMebibytes << 18}, group.rank() + 1.0,
                 at::TensorOptions(group.device()).dtype(at::kFloat));
    const auto start = std::chrono::steady_clock::now();
    group.Sum(values);
    if (!values.eq(wanted).all().item<bool>())
      throw std::runtime_error("the ranks' sum is wrong");
    time = std::chrono::ceil<std::chrono::milliseconds>(
        std::chrono::steady_clock::now() - start);
  }
  if (group.rank() == 0)
    std::cout << group.description() << ": summed " << kMebibytes << " MiB in "
              << time.count() << " ms\n";
  return EXIT_SUCCESS;
}

}  // namespace muster::trainer
