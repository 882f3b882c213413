// The environment on its way from the caller to a script, and on to its tasks.

#ifndef MUSTER_CLI_SLURM_VARIABLES_H_
#define MUSTER_CLI_SLURM_VARIABLES_H_

#include <map>
#include <string>
#include <vector>

#include "cli/slurm/flags.h"

namespace muster::slurm {

// Equals OMP_NUM_THREADS where Muster chose that, and not the user.
inline constexpr char kOwnThreads[] = "SLURM_MUSTER_THREADS";

using Variables = std::map<std::string, std::string>;

std::vector<std::string> EntriesOf(const Variables& variables);

// From entries of the form NAME=value.
template <typename Entries>
Variables VariablesOf(const Entries& entries) {
  Variables variables;
  for (const std::string& entry : entries) {
    if (const size_t equals = entry.find('='); equals != std::string::npos)
      variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return variables;
}

// What --export leaves of this process's: by default all.
Variables Exported(const Flags& flags);

// Takes out those that Muster gives to one node of one job.
void DropLocal(Variables& variables);
// Puts this node's in their place, and makes the stand-ins and `module` work.
void Localise(Variables& variables);

// The folder of sbatch and its kin.
std::string StandInFolder();

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_VARIABLES_H_
