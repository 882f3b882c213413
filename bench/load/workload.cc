#include "bench/load/workload.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster::bench {

agent::v1::Hello HelloOfNode(int number) {
  agent::v1::Hello hello;
  hello.set_protocol_version(agent::v1::PROTOCOL_CURRENT);
  hello.set_node(absl::StrFormat("node-%05d", number));
  hello.set_agent_id(hello.node());
  hello.set_process_id(hello.node());
  hello.set_address(absl::StrCat("10.0.", number / 256, ".", number % 256));
  hello.set_millicpus(96'000);
  hello.set_memory_bytes(1024 * kGiB);
  (*hello.mutable_labels())["rack"] = absl::StrCat(number / 32);
  for (int index = 0; index < kGpusOfNode; ++index) {
    v1::Gpu& gpu = *hello.add_gpus();
    gpu.set_index(index);
    gpu.set_uuid(
        absl::StrFormat("GPU-%08x-0000-0000-0000-%012x", number, index));
    gpu.set_model("NVIDIA H100 80GB HBM3");
    gpu.set_memory_bytes(80 * kGiB);
    for (int other = 0; other < kGpusOfNode; ++other) {
      if (other != index) gpu.add_nvlinks(other);
    }
  }
  return hello;
}

v1::JobSpec Workload::operator()() {
  // In percent. As in production traces, most jobs have one GPU.
  constexpr std::array<std::pair<double, int>, 8> kSizes = {
      {{0.5, 5}, {1, 55}, {2, 15}, {3, 2}, {4, 12}, {8, 8}, {16, 2}, {32, 1}}};
  constexpr std::array kHours = {0, 1, 4, 24};
  const auto* size = kSizes.begin();
  for (int drawn = random_() % 100; drawn >= size->second; ++size)
    drawn -= size->second;

  v1::JobSpec spec;
  for (const char* word : {"python", "train.py", "--epochs", "90", "--seed"})
    spec.add_command(word);
  spec.add_command(absl::StrCat(++made_));
  spec.set_name(absl::StrCat("trial-", made_));
  spec.set_experiment(absl::StrCat("study-", made_ / 100));
  spec.set_gpus(size->first);
  spec.set_ddp(size->first > 1);
  spec.set_priority(random_() % 3);
  spec.set_preemptible(random_() % 4 == 0);
  if (const int hours = kHours[random_() % kHours.size()]; hours > 0)
    *spec.mutable_time_limit() = ToMessage(absl::Hours(hours));
  return spec;
}

v1::JobSpec GangOf(int gpus, int number) {
  v1::JobSpec spec;
  spec.add_command("pretrain");
  spec.set_gpus(gpus);
  spec.set_ddp(true);
  spec.set_priority(10 + number);
  spec.set_preemptible(true);
  return spec;
}

}  // namespace muster::bench
