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
#include "common/files/digest.h"
#include "nlohmann/json.hpp"

namespace muster::agent {
namespace {

// Requirements name no Python, and every node must choose the same.
constexpr char kPythonForRequirements[] = "python=3.12";

// So that pip takes nothing in the account's home for installed.
constexpr char kNoUserPackages[] = "PYTHONNOUSERSITE=1";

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

absl::StatusOr<CondaEnvironment> BuildConda(const Path& installer,
                                            const std::string& file_name,
                                            std::string_view text,
                                            const Path& store,
                                            const BuildWatcher& watcher) {
  const std::string content = AsUnixText(text);
  const bool is_requirements = absl::EndsWithIgnoreCase(file_name, ".txt");
  // The installers go by a file's ending.
  const std::string name =
      is_requirements ? "requirements.txt" : "environment.yml";
  const std::string wanted = absl::StrCat(name, "\n", content);
  const std::string doing = absl::StrCat("building the environment of ",
                                         file_name.empty() ? name : file_name);
  ASSIGN_OR_RETURN(std::string pin, watcher.pin(wanted, ""));
  const auto folder_of = [&](std::string_view key) {
    return store / DigestOf(key).substr(0, 24);
  };
  // Returns the prefix.
  const auto make = [&](std::string_view key) -> absl::StatusOr<Path> {
    Build build(folder_of(key), doing, watcher);
    Path prefix = build.folder() / "env";
    const auto install = [&]() -> absl::StatusOr<std::string> {
      const Path file = build.folder() / name;
      RETURN_IF_ERROR(ReplaceFile(file, content, Durability::kSurvivesProcess));
      ASSIGN_OR_RETURN(std::vector<std::string> variables,
                       Constrain(build, pin));
      RETURN_IF_ERROR(
          (is_requirements ? InstallRequirements : InstallEnvironmentFile)(
              build, installer, file, prefix, std::move(variables)));
      return std::string();
    };
    RETURN_IF_ERROR(build.Once(install).status());
    return prefix;
  };
  // The node's usual environment for the file is never built under a pin.
  watcher.hold(folder_of(wanted));
  Path prefix = folder_of(wanted) / "env";
  if (pin.empty()) {
    RETURN_IF_ERROR(make(wanted).status());
    ASSIGN_OR_RETURN(pin, watcher.pin(wanted, PinOf(prefix)));
  }
  const bool is_usual =
      Exists(folder_of(wanted) / kEnvironmentReceipt) && PinOf(prefix) == pin;
  ASSIGN_OR_RETURN(prefix, make(is_usual ? wanted : wanted + pin));
  return CondaEnvironment{.prefix = prefix,
                          .variables = DeclaredVariables(prefix)};
}

}  // namespace muster::agent
