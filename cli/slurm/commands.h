// The commands of muster-slurm, a file each. One returns the exit status.

#ifndef MUSTER_CLI_SLURM_COMMANDS_H_
#define MUSTER_CLI_SLURM_COMMANDS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/slurm/flags.h"

namespace muster::slurm {

using Words = std::vector<std::string>;

absl::StatusOr<int> Sbatch(Words words);
absl::StatusOr<int> Srun(Words words);
absl::StatusOr<int> Salloc(Words words);
absl::StatusOr<int> Squeue(Words words);
absl::StatusOr<int> Sacct(Words words);
absl::StatusOr<int> Sinfo(Words words);
absl::StatusOr<int> Scancel(Words words);
absl::StatusOr<int> Scontrol(Words words);

// runner.cc. These are `muster-slurm job`, which is a job's command; and
// `enter` and `signal`, which clients run in one.
absl::StatusOr<int> RunJob();
absl::StatusOr<int> EnterJob(const Words& argv);
absl::StatusOr<int> SignalJob(const Words& words);

// Prints the text, and gives a status of 0.
absl::StatusOr<int> Answer(const std::string& text);
// For --help and --version, which are in the flags' table as `help` and
// `version`.
absl::StatusOr<int> AnswerHelp(const Flags& flags, const std::string& usage,
                               const std::string& options);
inline bool WantsHelp(const Flags& flags) {
  return flags.Has("help") || flags.Has("version");
}

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_COMMANDS_H_
