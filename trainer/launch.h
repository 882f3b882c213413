// This process's place in a run, from the variables that Muster, torchrun and
// other launchers set. They are all that the trainer knows of Muster.

#ifndef MUSTER_TRAINER_LAUNCH_H_
#define MUSTER_TRAINER_LAUNCH_H_

#include <cstdint>
#include <functional>
#include <string>

namespace muster::trainer {

// A variable's value, or "" if it is unset.
using Environment = std::function<std::string(const char* name)>;
std::string ProcessEnvironment(const char* name);

struct Launch {
  // Throws InputError for variables that contradict each other.
  static Launch From(const Environment& environment = ProcessEnvironment);

  int rank = 0;
  int world_size = 1;
  int local_rank = 0;
  int local_world_size = 1;
  // Ranks with the same one may share memory.
  std::string node;
  std::string master_address;
  int master_port = 0;
  // torchrun serves the rendezvous itself, and keeps it across its restarts.
  bool launcher_serves_store = false;
  std::string restart_count;
  int64_t memory_bytes = 0;  // What the job has on this node, if that is known.
  bool has_real_gpus = false;
  bool has_fake_gpus = false;
  std::string events_file;
  std::string checkpoint_folder;
  std::string resume_from;
};

// Whether to train on CUDA, for a --device of auto, cpu or cuda. Throws, rather
// than fall back to the CPU, when the process was given GPUs that it cannot
// use.
bool ShouldUseCuda(const Launch& launch, const std::string& device,
                   bool built_with_cuda, int cuda_devices);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_LAUNCH_H_
