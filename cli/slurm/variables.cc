#include "cli/slurm/variables.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::slurm {
namespace {

using agent::AddToPath;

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

}  // namespace

Variables Exported(const Flags& flags) {
  const Variables own = agent::OwnVariables();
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

void Localise(Variables& variables) {
  agent::Localise(variables);
  // Scripts put their scratch files there.
  variables["SLURM_TMPDIR"] = variables["MUSTER_TMPDIR"];
  AddToPath(variables["PATH"], StandInFolder(), /*first=*/true);
  ProvideModule(variables);
}

std::string StandInFolder() {
  return ProgramDirectory().parent_path() / "libexec/muster/slurm";
}

}  // namespace muster::slurm
