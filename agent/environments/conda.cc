#include "agent/environments/conda.h"

#include <algorithm>
#include <filesystem>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/files/manifest.h"
#include "nlohmann/json.hpp"

namespace muster::agent {
namespace {

// Requirements name no Python, and every node must choose the same.
constexpr char kPythonForRequirements[] = "python=3.12";

// So that pip takes nothing in the account's home for installed.
constexpr char kNoUserPackages[] = "PYTHONNOUSERSITE=1";

// What `conda activate` does beyond setting variables.
constexpr char kRunActivationScripts[] =
    R"(for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
  if [ -f "$script" ]; then . "$script"; fi
done
)";

// A line for each package: `conda NAME=VERSION=BUILD`, or `pip NAME==VERSION`.
std::string PinOf(const Path& prefix) {
  std::string pin;
  for (std::string name : NamesIn(prefix / "conda-meta")) {
    if (!name.ends_with(".json") || std::ranges::count(name, '-') < 2) continue;
    name.resize(name.rfind('.'));
    for (int i = 0; i < 2; ++i) name[name.rfind('-')] = '=';
    absl::StrAppend(&pin, "conda ", name, "\n");
  }
  for (const std::string& python : NamesIn(prefix / "lib")) {
    if (std::error_code error;
        !python.starts_with("python") ||
        std::filesystem::is_symlink(prefix / "lib" / python, error))
      continue;
    const Path packages = prefix / "lib" / python / "site-packages";
    for (const std::string& name : NamesIn(packages)) {
      if (std::string_view stem = name;
          absl::ConsumeSuffix(&stem, ".dist-info") &&
          ReadFile(packages / name / "INSTALLER", kKiB).value_or("") == "pip\n")
        absl::StrAppend(&pin, "pip ", absl::StrReplaceAll(stem, {{"-", "=="}}),
                        "\n");
    }
  }
  return pin;
}

// Returns the variables that hold the installers to the pin's versions.
absl::StatusOr<std::vector<std::string>> Constrain(const Build& build,
                                                   std::string_view pin) {
  std::vector<std::string> variables = {
      kNoUserPackages, "CONDA_ALWAYS_YES=true", "MAMBA_ALWAYS_YES=true"};
  if (pin.empty()) return variables;
  std::string for_conda = absl::StrCat(
      ReadFile(GetEnv("CONDARC"), kMiB).value_or(""), "\npinned_packages:\n");
  std::string for_pip;
  for (std::string_view line : absl::StrSplit(pin, '\n')) {
    if (absl::ConsumePrefix(&line, "conda "))
      absl::StrAppend(&for_conda, "  - ", line, "\n");
    if (absl::ConsumePrefix(&line, "pip "))
      absl::StrAppend(&for_pip, line, "\n");
  }
  for (const auto& [variable, name, text] :
       {std::tuple("CONDARC", "condarc.yml", for_conda),
        {"PIP_CONSTRAINT", "constraints.txt", for_pip}}) {
    const Path file = build.Scratch() / name;
    RETURN_IF_ERROR(ReplaceFile(file, text, Durability::kSurvivesProcess));
    variables.push_back(absl::StrCat(variable, "=", file.native()));
  }
  return variables;
}

absl::Status InstallEnvironmentFile(Build& build, const Path& installer,
                                    const Path& file, const Path& prefix,
                                    std::vector<std::string> variables) {
  std::vector<std::string> command = {
      installer.native(), "env",    "create",     "--prefix",
      prefix.native(),    "--file", file.native()};
  // Conda never asks here, and older ones lack the flag.
  if (installer.filename() == "micromamba") command.emplace_back("--yes");
  return build.Run(command, std::move(variables));
}

absl::Status InstallRequirements(Build& build, const Path& installer,
                                 const Path& file, const Path& prefix,
                                 std::vector<std::string> variables) {
  RETURN_IF_ERROR(build.Run({installer.native(), "create", "--yes", "--prefix",
                             prefix.native(), kPythonForRequirements, "pip"},
                            variables));
  const std::string programs = prefix / "bin";
  variables.push_back(absl::StrCat("PATH=", programs, ":", GetEnv("PATH")));
  return build.Run({programs + "/python", "-m", "pip", "install", "--no-input",
                    "--requirement", file.native()},
                   std::move(variables));
}

std::map<std::string, std::string> DeclaredVariables(const Path& prefix) {
  const nlohmann::json state = nlohmann::json::parse(
      ReadFile(prefix / "conda-meta/state", kMiB).value_or(""), nullptr,
      /*allow_exceptions=*/false);
  std::map<std::string, std::string> variables;
  if (!state.contains("env_vars")) return variables;
  for (const auto& entry : state.at("env_vars").items()) {
    variables[entry.key()] = entry.value().is_string()
                                 ? entry.value().get<std::string>()
                                 : entry.value().dump();
  }
  return variables;
}

}  // namespace

absl::StatusOr<PackageEnvironment> BuildConda(
    const Path& installer, const std::string& file, std::string_view text,
    const Project& project, const Path& store, const BuildWatcher& watcher) {
  const std::string content = AsUnixText(text);
  const bool is_requirements = absl::EndsWithIgnoreCase(file, ".txt");
  // The installers go by a file's ending.
  const std::string name =
      is_requirements ? "requirements.txt" : "environment.yml";
  const Path place =
      ValidatePath(file).ok() ? Path(file).parent_path() : Path();
  const std::string project_key =
      project.KeyOfRequirements(content, place / name);
  const std::string wanted = absl::StrCat(name, "\n", content, project_key);
  const std::string doing =
      absl::StrCat("building the environment of ", file.empty() ? name : file);
  ASSIGN_OR_RETURN(std::string pin, watcher.pin(wanted, ""));
  const auto install = [&](Build& build) {
    Path copy = build.folder() / name;
    if (!project_key.empty()) {
      build.RunIn(build.folder() / kProjectFolder);
      // The project may have another file of that name.
      copy = build.folder() / kProjectFolder / place / ("muster-" + name);
      RETURN_IF_ERROR(MakeDirectories(copy.parent_path()));
    }
    RETURN_IF_ERROR(ReplaceFile(copy, content, Durability::kSurvivesProcess));
    ASSIGN_OR_RETURN(std::vector<std::string> variables, Constrain(build, pin));
    return (is_requirements ? InstallRequirements : InstallEnvironmentFile)(
        build, installer, copy, build.folder() / "env", std::move(variables));
  };
  // Returns the folder.
  const auto make = [&](const std::string& key) -> absl::StatusOr<Path> {
    if (!project_key.empty())
      return project.BuildOnce({store, key, doing, "env"}, watcher, install);
    Build build(EnvironmentFolder(store, key), doing, watcher);
    RETURN_IF_ERROR(build
                        .Once([&]() -> absl::StatusOr<std::string> {
                          RETURN_IF_ERROR(install(build));
                          return "";
                        })
                        .status());
    return build.folder();
  };
  // The node's usual environment for the file is never built under a pin.
  Path folder = EnvironmentFolder(store, wanted);
  watcher.hold(folder);
  if (pin.empty()) {
    ASSIGN_OR_RETURN(folder, make(wanted));
    ASSIGN_OR_RETURN(pin, watcher.pin(wanted, PinOf(folder / "env")));
  }
  const bool is_usual =
      Exists(folder / kEnvironmentReceipt) && PinOf(folder / "env") == pin;
  ASSIGN_OR_RETURN(folder, make(is_usual ? wanted : wanted + pin));
  PackageEnvironment environment = {
      .folder = folder,
      .prefix = folder / "env",
      .project = project_key.empty() ? Path() : folder / kProjectFolder,
      .variables = DeclaredVariables(folder / "env"),
      .activation = kRunActivationScripts};
  environment.variables["CONDA_PREFIX"] = environment.prefix;
  return environment;
}

}  // namespace muster::agent
