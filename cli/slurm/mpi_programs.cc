#include "cli/slurm/mpi_programs.h"

#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "agent/supervisor/command_lookup.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::slurm {
namespace {

// A linker puts the names of a program's libraries near its start.
bool IsLinkedWithMpi(const std::string& command) {
  const Path program =
      agent::FindCommand(command, GetEnv("PATH")).value_or(command);
  const absl::StatusOr<UniqueFd> file = OpenRegularFile(program);
  if (!file.ok()) return false;
  const std::string start =
      ReadAt(file->get(), 0, 4 * kMiB, program).value_or("");
  return start.starts_with("\177ELF") && absl::StrContains(start, "libmpi") &&
         absl::StrContainsIgnoreCase(start, "MPI_Init");
}

}  // namespace

absl::Status CheckNeedsNoMpi(const Flags& flags, int tasks) {
  const std::string kind = flags.Get("mpi", GetEnv("SLURM_MPI_TYPE"));
  if (kind == "none" || tasks == 1 ||
      (kind.empty() && !IsLinkedWithMpi(flags.operands.front())))
    return absl::OkStatus();
  return Refusal(
      kind.empty()
          ? Printable(flags.operands.front()) + " is an MPI program"
          : absl::StrCat("--mpi=", Printable(kind), " is for MPI programs"),
      ", and Muster's srun cannot join their ranks; in a script or under "
      "salloc, write `mpirun -np ",
      tasks, " ", Printable(ShellLine(flags.operands)),
      "`. If the tasks need no MPI, give --mpi=none");
}

}  // namespace muster::slurm
