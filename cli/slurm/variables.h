// The environment on its way from the caller to a script, and on to its tasks.

#ifndef MUSTER_CLI_SLURM_VARIABLES_H_
#define MUSTER_CLI_SLURM_VARIABLES_H_

#include <string>

#include "agent/exec/node_variables.h"
#include "cli/slurm/flags.h"

namespace muster::slurm {

// Equals OMP_NUM_THREADS where Muster chose that, and not the user.
inline constexpr char kOwnThreads[] = "SLURM_MUSTER_THREADS";

using agent::EntriesOf;
using agent::Variables;
using agent::VariablesOf;

// What --export leaves of this process's: by default all.
Variables Exported(const Flags& flags);

// As agent::Localise, and it makes the stand-ins and `module` work.
void Localise(Variables& variables);

// The folder of sbatch and its kin.
std::string StandInFolder();

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_VARIABLES_H_
