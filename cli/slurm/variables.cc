#include "cli/slurm/variables.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/address.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::slurm {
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

void AddToPath(std::string& path, const std::string& folder, bool first) {
  if (absl::StrContains(":" + path + ":", ":" + folder + ":") && !first) return;
  if (path.empty() || path == folder) {
    path = folder;
  } else if (!path.starts_with(folder + ":")) {
    path = first ? folder + ":" + path : path + ":" + folder;
  }
}

// `module` is a shell function, which bash takes from the environment or from
// the file that BASH_ENV names.
void ProvideModule(Variables& variables) {
  for (const char* program : {"LMOD_CMD", "MODULES_CMD"}) {
    if (!variables.contains(program) || Exists(variables[program])) continue;
    for (const char* name : {"BASH_FUNC_module%%", "BASH_FUNC_ml%%",
                             "BASH_FUNC__module_raw%%", program})
      variables.erase(name);
  }
  const std::string home = variables.contains("MODULESHOME")
                               ? variables["MODULESHOME"]
                               : "/usr/share/modules";
  for (const std::string& start :
       {home + "/init/bash", std::string("/usr/share/lmod/lmod/init/bash"),
        std::string("/usr/share/Modules/init/bash")}) {
    if (!variables.contains("BASH_FUNC_module%%") && Exists(start))
      variables.emplace("BASH_ENV", start);
  }
  AddToPath(variables["PATH"], StandInFolder() + "-fallbacks", /*first=*/false);
}

Variables OwnVariables() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry)
    entries.emplace_back(*entry);
  return VariablesOf(entries);
}

}  // namespace

std::vector<std::string> EntriesOf(const Variables& variables) {
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables)
    entries.push_back(absl::StrCat(name, "=", value));
  return entries;
}

Variables Exported(const Flags& flags) {
  const Variables own = OwnVariables();
  const std::vector<std::string> items = flags.List("export");
  const bool all =
      items.empty() || std::ranges::any_of(items, [](const std::string& item) {
        return absl::EqualsIgnoreCase(item, "ALL");
      });
  Variables exported = VariablesOf(items);
  for (const auto& [name, value] : own) {
    // Without the settings, no stand-in in the job would find the cluster.
    if (all || std::ranges::count(items, name) > 0 ||
        name.starts_with("SLURM") || name.starts_with("MUSTER_"))
      exported.emplace(name, value);
  }
  return exported;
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
  AddToPath(variables["PATH"], StandInFolder(), /*first=*/true);
  ProvideModule(variables);
  if (takes_mlflow) KeepLoopbackFromProxy(variables);
}

std::string StandInFolder() {
  return ProgramDirectory().parent_path() / "libexec/muster/slurm";
}

}  // namespace muster::slurm
