// The most that a job may ask for, and where it waits unless it says.

#ifndef MUSTER_COMMON_BASE_JOB_BOUNDS_H_
#define MUSTER_COMMON_BASE_JOB_BOUNDS_H_

#include "absl/time/time.h"

namespace muster {

inline constexpr char kDefaultQueue[] = "default";

inline constexpr int kMaxGpus = 100'000;
inline constexpr int kMaxNodes = 10'000;
inline constexpr int kMaxProcsPerNode = 1024;
inline constexpr int kMaxCpus = 100'000;
inline constexpr int kMaxPriority = 1'000'000;
inline constexpr int kMaxDependencies = 1000;
inline constexpr int kMaxParams = 256;
// In a task's directory: the attachment of its job's secrets.
inline constexpr char kSecretAttachmentFile[] = "secret";

inline constexpr int kMaxSourceFolders = 100;
inline constexpr int64_t kMaxSecretFileBytes = int64_t{256} * 1024;
inline constexpr int kMaxSecrets = 100;
inline constexpr int kMaxTrials = 10'000;
inline constexpr int kMaxPipelineJobs = 100;
inline constexpr absl::Duration kLongestTimeLimit = absl::Hours(24 * 3650);
inline constexpr absl::Duration kInteractiveTimeLimit = absl::Hours(4);
// It bounds how long a queue waits to get its guarantee back.
inline constexpr absl::Duration kLongestPreemptibleGrace = absl::Minutes(15);

inline constexpr int kMaxPorts = 64;

// What a pool's node is taken to have, until one has said.
inline constexpr int kAmpleCpus = 1024;
inline constexpr int64_t kAmpleMemoryBytes = int64_t{32} << 40;

// What a node needs for a job's `image`, `conda_text`, `uv` and `pixi`.
inline constexpr char kImageRuntime[] = "apptainer";
inline constexpr char kCondaRuntime[] = "conda";
inline constexpr char kUvRuntime[] = "uv";
inline constexpr char kPixiRuntime[] = "pixi";
// And for a job whose command is the trainer, without GPUs and with them.
inline constexpr char kTrainerProgram[] = "muster-train";
inline constexpr char kTrainerRuntime[] = "trainer";
inline constexpr char kGpuTrainerRuntime[] = "gpu-trainer";

// A task's note that goes on with the address of its Weights & Biases run.
inline constexpr char kWandbNote[] = "its W&B run is at ";

// In MUSTER_TASK_DIR, once the time limit has been changed: its seconds.
inline constexpr char kTimeLimitFile[] = "time-limit";

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_JOB_BOUNDS_H_
