// The options of sbatch, salloc and srun.

#ifndef MUSTER_CLI_SLURM_JOB_FLAGS_H_
#define MUSTER_CLI_SLURM_JOB_FLAGS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/slurm/flags.h"

namespace muster::slurm {

// These warn once of each option that means nothing here, and refuse those that
// would change the result.

struct Script {
  Flags flags;  // Its #SBATCH lines, under SBATCH_ variables, under the words.
  std::string path;  // Empty for --wrap and standard input.
  std::string text;
  std::vector<std::string> arguments;
};
absl::StatusOr<Script> ReadSbatchLine(std::vector<std::string> words);

absl::StatusOr<Flags> ReadSrunLine(std::vector<std::string> words);
absl::StatusOr<Flags> ReadSallocLine(std::vector<std::string> words);

// Whether the file is meant for sbatch.
bool IsSlurmScript(const std::string& path);

// For --help: the options that are kept.
std::string SbatchOptions();
std::string SallocOptions();
std::string SrunOptions();

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_JOB_FLAGS_H_
