#include "agent/exec/node_variables.h"

#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/address.h"
#include "common/base/file.h"
#include "common/base/process.h"

namespace muster::agent {
namespace {

// Tells Muster's own MLflow address, which is for one node, from a user's.
constexpr char kOwnMlflow[] = "MUSTER_MLFLOW_URI";

bool IsLocal(std::string_view name) {
  for (const std::string_view setting :
       {"HOME", "ADDRESS", "TOKEN", "CA_FILE", "WEIGHTS_URL"}) {
    if (name == absl::StrCat("MUSTER_", setting)) return false;
  }
  return name.starts_with("MUSTER_") || name == "CUDA_VISIBLE_DEVICES" ||
         name == "CUDA_DEVICE_ORDER";
}

}  // namespace

std::vector<std::string> EntriesOf(const Variables& variables) {
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables)
    entries.push_back(absl::StrCat(name, "=", value));
  return entries;
}

Variables OwnVariables() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry)
    entries.emplace_back(*entry);
  return VariablesOf(entries);
}

void AddToPath(std::string& path, const std::string& folder, bool first) {
  if (absl::StrContains(":" + path + ":", ":" + folder + ":") && !first) return;
  if (path.empty() || path == folder) {
    path = folder;
  } else if (!path.starts_with(folder + ":")) {
    path = first ? folder + ":" + path : path + ":" + folder;
  }
}

void DropLocal(Variables& variables) {
  if (variables.contains(kOwnMlflow) &&
      variables["MLFLOW_TRACKING_URI"] == variables[kOwnMlflow]) {
    variables.erase("MLFLOW_TRACKING_URI");
    variables.erase("MLFLOW_TRACKING_TOKEN");
  }
  // Where these are as the agent set them, they hold for one task alone.
  for (const auto& [name, value] :
       {std::pair("TMPDIR", variables["MUSTER_TMPDIR"]),
        {"TORCH_NCCL_DEBUG_INFO_PIPE_FILE",
         variables["MUSTER_TMPDIR"] + "/nccl-dump-"},
        {"GLOO_SOCKET_IFNAME", variables["MUSTER_INTERFACE"]},
        {"NCCL_SOCKET_IFNAME", "=" + variables["MUSTER_INTERFACE"]}}) {
    if (variables.contains(name) && variables[name] == value)
      variables.erase(name);
  }
  std::erase_if(variables,
                [](const auto& entry) { return IsLocal(entry.first); });
}

void Localise(Variables& variables) {
  DropLocal(variables);
  const bool takes_mlflow = variables["MLFLOW_TRACKING_URI"].empty();
  if (takes_mlflow) variables[kOwnMlflow] = GetEnv("MLFLOW_TRACKING_URI");
  for (const auto& [name, value] : OwnVariables()) {
    if (IsLocal(name) || (takes_mlflow && name.starts_with("MLFLOW_")))
      variables[name] = value;
  }
  for (const char* name : {"PATH", "HOME", "USER", "LANG", "PYTHONUNBUFFERED"})
    variables.emplace(name, GetEnv(name));
  for (const char* name : {"GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"}) {
    if (!GetEnv(name).empty()) variables.emplace(name, GetEnv(name));
  }
  // Scripts count on it, as in `rm -rf $TMPDIR/*`.
  if (std::string& temporary = variables["TMPDIR"];
      temporary.empty() || !MakeDirectories(temporary).ok())
    temporary = GetEnv("TMPDIR").empty() ? "/tmp" : GetEnv("TMPDIR");
  if (variables.contains("HOSTNAME")) variables["HOSTNAME"] = HostName();
  if (const std::string python = GetEnv("PYTHONPATH"); !python.empty())
    AddToPath(variables["PYTHONPATH"], python, /*first=*/false);
  AddToPath(variables["PATH"],
            ProgramDirectory().parent_path() / kRemoteShellFolder,
            /*first=*/true);
  if (takes_mlflow) KeepLoopbackFromProxy(variables);
}

Variables MpiDefaults(bool is_root, bool shares_machine) {
  // Bound to cores, each job would take the node's first. Hydra would give
  // every rank the first node's variables, and so its GPUs.
  Variables defaults = {{"OMPI_MCA_hwloc_base_binding_policy", "none"},
                        {"PRTE_MCA_hwloc_default_binding_policy", "none"},
                        {"I_MPI_PIN", "0"},
                        {"HYDRA_ENV", "none"},
                        {"I_MPI_HYDRA_ENV", "none"}};
  // Open MPI's netlink finds no route from a machine to itself, and its
  // collectives for hierarchies hang where two nodes have one host name.
  if (shares_machine)
    defaults.insert(
        {{"OMPI_MCA_reachable", "^netlink"}, {"OMPI_MCA_coll", "^han"}});
  if (is_root)
    defaults.insert({{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                     {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"}});
  return defaults;
}

}  // namespace muster::agent
