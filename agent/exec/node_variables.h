// An environment on its way from one node of a job to another.

#ifndef MUSTER_AGENT_EXEC_NODE_VARIABLES_H_
#define MUSTER_AGENT_EXEC_NODE_VARIABLES_H_

#include <map>
#include <string>
#include <vector>

namespace muster::agent {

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

Variables OwnVariables();

// Takes out those that Muster gives to one node of one job.
void DropLocal(Variables& variables);
// Puts this node's in their place, and the remote shell first on the PATH.
void Localise(Variables& variables);

// To a list such as PATH.
void AddToPath(std::string& path, const std::string& folder, bool first);

// What has MPI libraries suit a job, wherever their launchers get its nodes.
// `shares_machine` is for the nodes of a local cluster.
Variables MpiDefaults(bool is_root, bool shares_machine);

// Below Muster's prefix: the folder of `ssh` and `pdsh`, which reach a job's
// other nodes.
inline constexpr char kRemoteShellFolder[] = "libexec/muster/remote";

}  // namespace muster::agent

#endif  // MUSTER_AGENT_EXEC_NODE_VARIABLES_H_
