#include "agent/tasks/mpi_hosts.h"

#include <sys/stat.h>
#include <unistd.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/address.h"
#include "common/base/status.h"

namespace muster::agent {

absl::StatusOr<Variables> WriteHostFiles(const wire::Assignment& assignment,
                                         const TaskDirectory& directory,
                                         const Path& prefix) {
  std::string lines;
  std::vector<std::string> pairs;
  int slots = 0;
  for (const wire::Peer& peer : assignment.peers()) {
    const std::string host = HostOfNode(peer.name(), {.host = peer.address()},
                                        static_cast<int>(pairs.size()));
    absl::StrAppend(&lines, host, " slots=", peer.processes(), "\n");
    pairs.push_back(absl::StrCat(host, ":", peer.processes()));
    slots += peer.processes();
  }
  // Open MPI reads the one, and MPICH and Intel MPI the other.
  const Path hosts = directory.root() / "hostfile";
  const Path machines = directory.root() / "machinefile";
  for (const auto& [path, text] :
       {std::pair(hosts, lines),
        {machines, absl::StrJoin(pairs, "\n") + "\n"}}) {
    RETURN_IF_ERROR(ReplaceFile(path, text, Durability::kSurvivesProcess));
    chmod(path.c_str(), 0644);
  }
  const Path ssh = prefix / kRemoteShellFolder / "ssh";
  Variables variables = {{"MUSTER_HOSTFILE", hosts},
                         {"MUSTER_HOSTS", absl::StrJoin(pairs, ",")},
                         {"MUSTER_SLOTS", absl::StrCat(slots)},
                         {"OMPI_MCA_orte_default_hostfile", hosts},
                         {"OMPI_MCA_plm_rsh_agent", ssh},
                         {"PRTE_MCA_prte_default_hostfile", hosts},
                         {"PRTE_MCA_plm_ssh_agent", ssh},
                         {"HYDRA_HOST_FILE", machines},
                         {"HYDRA_LAUNCHER", "ssh"},
                         {"HYDRA_LAUNCHER_EXEC", ssh},
                         {"I_MPI_HYDRA_HOST_FILE", machines},
                         {"I_MPI_HYDRA_BOOTSTRAP", "ssh"},
                         {"I_MPI_HYDRA_BOOTSTRAP_EXEC", ssh}};
  if (assignment.spec().ports() > 0)
    variables["MUSTER_STEP_PORT"] = absl::StrCat(assignment.spec().ports());
  variables.merge(
      MpiDefaults(geteuid() == 0 && !directory.owner(),

                  Address{.host = assignment.master_address()}.IsLoopback()));
  return variables;
}

}  // namespace muster::agent
