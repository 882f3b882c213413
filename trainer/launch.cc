#include "trainer/launch.h"

#include <cstdlib>

#include "trainer/error.h"
#include "trainer/options.h"

namespace muster::trainer {

std::string ProcessEnvironment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Launch Launch::From(const Environment& environment) {
  const auto number = [&]<typename Number>(const char* name, Number fallback,
                                           int64_t min, int64_t max) {
    const std::string text = environment(name);
    try {
      return text.empty()
                 ? fallback
                 : static_cast<Number>(ParseWholeNumber(text, min, max));
    } catch (const InputError& error) {
      throw InputError(Concat("the variable ", name, ": ", error.what()));
    }
  };
  Launch launch;
  launch.world_size = number("WORLD_SIZE", 1, 1, 1'000'000);
  launch.rank = number("RANK", 0, 0, launch.world_size - 1);
  launch.local_rank = number("LOCAL_RANK", 0, 0, launch.world_size - 1);
  launch.local_world_size = number("LOCAL_WORLD_SIZE", 1, 1, launch.world_size);
  launch.node = environment("NODE_RANK") + "/" + environment("GROUP_RANK");
  launch.master_address = environment("MASTER_ADDR");
  launch.master_port = number("MASTER_PORT", 0, 1, 65535);
  launch.launcher_serves_store =
      environment("TORCHELASTIC_USE_AGENT_STORE") == "True";
  launch.restart_count = environment("TORCHELASTIC_RESTART_COUNT");
  launch.memory_bytes = number("MUSTER_MEMORY", int64_t{0}, 0, INT64_MAX);
  launch.events_file = environment("MUSTER_EVENTS");
  launch.checkpoint_folder = environment("MUSTER_CHECKPOINT_DIR");
  launch.resume_from = environment("MUSTER_RESUME_FROM");
  launch.has_fake_gpus = environment("MUSTER_FAKE_GPUS") == "1";
  const std::string visible = environment("CUDA_VISIBLE_DEVICES");
  const bool names_gpus =
      !visible.empty() && visible != "-1" && visible != "NoDevFiles";
  launch.has_real_gpus = !launch.has_fake_gpus &&
                         (names_gpus || !environment("MUSTER_GPUS").empty());

  if (launch.world_size > 1 &&
      (environment("RANK").empty() || launch.master_address.empty() ||
       launch.master_port == 0)) {
    throw InputError(
        Concat("WORLD_SIZE is ", launch.world_size,
               ", so RANK, MASTER_ADDR and MASTER_PORT must be set too"));
  }
  if (launch.world_size == 1 &&
      number("MUSTER_NUM_NODES", 1, 1, 1'000'000) > 1) {
    throw InputError(
        "the job has several nodes but no ranks, so each node would train "
        "alone; submit it with --ddp");
  }
  return launch;
}

bool ShouldUseCuda(const Launch& launch, const std::string& device,
                   bool built_with_cuda, int cuda_devices) {
  if (device == "cpu" || (device == "auto" && launch.has_fake_gpus))
    return false;
  if (device == "auto" && !launch.has_real_gpus && cuda_devices == 0)
    return false;
  if (!built_with_cuda) {
    throw std::runtime_error(
        "this process is to use a real GPU, but this muster-train is a "
        "CPU-only build; build it with the CUDA toolchain, or pass --device "
        "cpu");
  }
  if (cuda_devices == 0) {
    throw std::runtime_error(
        "this process is to use a real GPU, but CUDA finds none; check the "
        "driver with nvidia-smi, or pass --device cpu");
  }
  if (launch.local_world_size > cuda_devices ||
      launch.local_rank >= cuda_devices) {
    throw InputError(Concat("this node runs more ranks than its ", cuda_devices,
                            " visible GPUs, and NCCL needs a GPU for each; use "
                            "--ddp without --procs-per-node"));
  }
  return true;
}

}  // namespace muster::trainer
